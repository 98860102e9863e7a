#include <fmt/core.h>

#include <algorithm>

#include "init/base_image.h"
#include "init/conda.h"
#include "init/copies.h"
#include "init/importers.h"
#include "init/knowledge.h"
#include "init/script.h"
#include "init/shell.h"
#include "spec/patterns.h"

namespace cudaimg {
namespace {

class Translator {
 public:
  Translator(const fs::path& file, Draft blank)
      : instructions_(parse_dockerfile(file)), context_(find_context(file, instructions_)) {
    preamble_.draft = std::move(blank);
    preamble_.variables = {
        {"TARGETARCH", "amd64"}, {"TARGETOS", "linux"}, {"TARGETPLATFORM", "linux/amd64"}};
  }

  Draft translate(const fs::path& file) {
    for (const Instruction& instruction : instructions_) {
      current_ = &instruction;
      dispatch(instruction.keyword);
    }
    if (stages_.empty())
      throw InvalidInput(fmt::format("`{}` has no FROM line", file.filename().string()));
    Draft& draft = stage().draft;
    stage().hand_over_homes();
    draft.spec.run = stage().steps(stage().workdir, draft.spec.env);
    for (size_t i = 0; i + 1 < stages_.size(); ++i) note_unused(i);
    if (context_ != file.parent_path() &&
        !(draft.spec.files.empty() && draft.spec.build.files.empty())) {
      draft.note(stages_.back().where,
                 fmt::format("the build context is taken to be `{}`", draft.relative(context_)));
    }
    return draft;
  }

 private:
  struct NamedStage {
    std::string name;
    Location where;
    DockerStage stage;
    std::set<size_t> uses;  ///< The stages that it builds on or copies from.
  };

  DockerStage& stage() { return stages_.empty() ? preamble_ : stages_.back().stage; }
  Draft& draft() { return stage().draft; }
  const Location& where() const { return current_->where; }
  void leave_out(const std::string& reason) { draft().leave_out(where(), where().text, reason); }

  /// Lists an earlier stage, or those of its steps that the spec does not have.
  void note_unused(size_t index) {
    const NamedStage& earlier = stages_[index];
    if (!stages_.back().uses.contains(index)) {
      return draft().leave_out(earlier.where, earlier.where.text,
                               "the last stage does not use this one");
    }
    const auto line_of = [](const Step& step) { return step.command.where.line; };
    for (const DockerStage::Action& action : earlier.stage.actions) {
      if (std::ranges::count(draft().spec.run, line_of(action.step), line_of) == 0 &&
          std::ranges::count(draft().spec.build.run, line_of(action.step), line_of) == 0) {
        draft().leave_out(action.step.command.where, action.step.command.value,
                          "nothing that its stage builds is kept");
      }
    }
  }

  void dispatch(const std::string& keyword) {
    static const std::map<std::string, void (Translator::*)()> handlers = {
        {"add", &Translator::copy},           {"arg", &Translator::arg},
        {"cmd", &Translator::command},        {"copy", &Translator::copy},
        {"entrypoint", &Translator::command}, {"env", &Translator::env},
        {"from", &Translator::from},          {"label", &Translator::label},
        {"maintainer", &Translator::label},   {"run", &Translator::run},
        {"shell", &Translator::shell},        {"user", &Translator::user},
        {"workdir", &Translator::workdir}};
    if (stages_.empty() && keyword != "arg" && keyword != "from") {
      throw LocatedError(where(), "a Dockerfile starts with FROM");
    }
    if (handlers.contains(keyword)) {
      (this->*handlers.at(keyword))();
    } else {
      leave_out("a spec has no such field");
    }
  }

  Strings expand(std::string_view text, Splitting splitting) {
    Environment variables = stage().variables;
    for (const std::string& word : split(text, " \t=${}:\"")) {
      // The spec's `env` extends a search path in the same way.
      const bool is_set_here =
          text.find(word + "=") != std::string_view::npos || current_->text.starts_with(word);
      if (current_->keyword == "env" && (word == "PATH" || (word.ends_with("PATH") && is_set_here)))
        variables.emplace(word, "${" + word + "}");
    }
    const Words result = read_words(text, variables, splitting);
    for (const std::string& name : result.unknown) {
      draft().note(where(), fmt::format("`{}` has no value, so it counts as empty", name));
    }
    return result.words;
  }
  std::string expand(std::string_view text) { return expand(text, Splitting::none)[0]; }

  /// From `NAME=value ...`, or the older `NAME value`.
  Variables pairs() {
    const std::string& text = current_->text;
    const std::string first = text.substr(0, text.find_first_of(" \t"));
    if (text.find('=') >= first.size() && !first.starts_with('"')) {
      return {{first, expand(trim(text.substr(first.size())))}};
    }
    Variables found;
    for (const std::string& word : expand(text, Splitting::words))
      found.emplace_back(cut(word, '='));
    return found;
  }

  /// The earlier stage of that name or number, which the current one then uses.
  const DockerStage* use_stage(const std::string& name) {
    for (size_t i = 0; i + 1 < stages_.size(); ++i) {
      if (stages_[i].name != lowercase(name) && std::to_string(i) != name) continue;
      stages_.back().uses.insert(i);
      stages_.back().uses.insert(stages_[i].uses.begin(), stages_[i].uses.end());
      return &stages_[i].stage;
    }
    return nullptr;
  }

  void from() {
    const Words parsed = read_words(current_->text, preamble_.variables, Splitting::words);
    const Strings& words = parsed.words;
    if (match(current_->text, R"([!-~]*(\s+[Aa][Ss]\s+[!-~]+)?)").empty()) {
      throw LocatedError(where(), "this is not `FROM IMAGE` or `FROM IMAGE AS NAME`");
    }
    if (!parsed.unknown.empty() || words.empty()) {
      throw LocatedError(where(), "the image's name is not known",
                         "give each ARG in it a default, above the first FROM");
    }
    stages_.push_back({words.size() > 2 ? lowercase(words[2]) : "", where(), {}, {}});
    if (const DockerStage* parent = use_stage(words[0])) {
      stage() = *parent;
    } else {
      stage().draft = preamble_.draft;
      start_from(words[0], where(), stage());
    }
    has_own_cmd_ = false;
    for (const std::string& flag : current_->flags) {
      if (match(flag, R"(--platform=(.*amd64|\$.*))").empty())
        draft().leave_out(where(), flag, "the image is for linux/amd64");
    }
  }

  void arg() {
    for (const std::string& word : expand(current_->text, Splitting::words)) {
      const std::string name(cut(word, '=').first);
      if (name != word) {
        stage().variables[name] = cut(word, '=').second;
      } else if (preamble_.variables.contains(name)) {
        stage().variables.emplace(name, preamble_.variables.at(name));
      } else if (!stages_.empty() && !stage().variables.contains(name)) {
        draft().note(where(), fmt::format("`{}` has no default, so it is unset", name));
      }
      if (!stages_.empty() && stage().variables.contains(name)) pass_on(name);
    }
  }

  /// An argument is also a variable of every later command.
  void pass_on(const std::string& name) {
    const std::string& value = stage().variables.at(name);
    const auto mentions = [&](const Instruction& other) {
      return refers_to(other.text, name) ||
             std::ranges::any_of(other.documents,
                                 [&](auto& document) { return refers_to(document.body, name); });
    };
    if (draft().absorb_variable(name, value, where())) return;
    if (known().variables.for_builds(name) || std::ranges::none_of(instructions_, mentions)) {
      if (match(name, R"([A-Za-z_]\w*)").empty()) return leave_out("it is not a variable's name");
      set_variable(draft().spec.build.env, name, value);
      stage().exported.insert(name);
    }
  }

  void env() {
    for (const auto& [name, value] : pairs()) {
      stage().variables[name] = value;
      draft().add_variable(name, value, where());
    }
  }

  void label() {
    const bool maintainer = current_->keyword == "maintainer";
    for (const auto& [name, value] :
         maintainer ? Variables{{"maintainer", current_->text}} : pairs()) {
      if (match(name, "[^<]+").empty()) return leave_out("it is not a label");
      draft().spec.labels[name] = value;
    }
  }

  void user() {
    const std::string name = expand(current_->text);
    if (match(name, kUserPattern).empty()) return leave_out("it names no user");
    draft().spec.user = {name, where()};
  }

  void workdir() {
    stage().workdir = image_path(stage().workdir, expand(current_->text));
    stage().directories.insert(stage().workdir);
    draft().spec.workdir = stage().workdir;
  }

  Strings runnable(const Strings& words) {
    return draft().base_has_conda ? words : without_conda_run(words);
  }

  void shell() {
    const Strings words = runnable(current_->list().value_or(Strings()));
    if (words.empty() || !words[0].ends_with("sh")) return leave_out("steps run with `sh -c`");
    stage().shell = words == Strings{"/bin/sh", "-c"} ? Strings() : words;
  }

  void command() {
    Strings in_shell = stage().shell.empty() ? Strings{"/bin/sh", "-c"} : stage().shell;
    const Strings typed = split(current_->text, " ");
    const Strings inner = runnable(typed);
    in_shell.push_back(inner == typed ? current_->text : join(inner, " "));
    Spec& spec = draft().spec;
    const bool is_cmd = current_->keyword == "cmd";
    (is_cmd ? spec.cmd : spec.entrypoint) = runnable(current_->list().value_or(in_shell));
    has_own_cmd_ |= is_cmd;
    if (!has_own_cmd_) spec.cmd.reset();
  }

  void add_copy(const DockerCopy& copy) {
    const std::string donor = copy.flag("from");
    if (donor.empty()) {
      for (const FileCopy& file : copy_from_context(copy, context_, stage()))
        draft().spec.files.push_back(file);
    } else if (const DockerStage* other = use_stage(donor)) {
      copy_from_stage(copy, *other, stage());
    } else {
      leave_out("a spec cannot copy from another image");
    }
  }

  void copy() {
    DockerCopy copy{{}, {}, {}, current_->keyword == "add", where()};
    for (const std::string& flag : current_->flags)
      copy.flags.emplace(cut(expand(flag.substr(2)), '='));
    if (const auto list = current_->list()) {
      for (const std::string& word : *list) copy.sources.push_back(expand(word));
    } else {
      copy.sources = expand(current_->text, Splitting::words);
    }
    if (copy.sources.size() < 2) return leave_out("it needs a source and a destination");
    copy.destination = copy.sources.back();
    copy.sources.pop_back();
    for (const auto& [name, body, expands] : current_->documents)
      copy_text(copy, name, body, expands, stage());
    std::erase_if(copy.sources, [](const std::string& source) { return source.starts_with("<<"); });
    add_copy(copy);
  }

  void read_mount(const std::string& flag, Step& step, std::vector<DockerCopy>& binds) {
    Environment options = from_assignments(split(expand(cut(flag, '=').second), ","));
    options.emplace("type", "bind");
    const std::string& type = options["type"];
    if (type == "bind") {
      binds.push_back({{"./" + options["source"] + options["src"]},
                       options["target"] + options["dst"] + options["destination"],
                       {{"from", options["from"]}},
                       false,
                       where()});
    } else if (type == "secret" && !match(options["id"], kSecretPattern).empty()) {
      step.secrets.push_back(options["id"]);
      draft().note(where(),
                   fmt::format("pass the secret `{}` to `build`, and check how the step reads it",
                               options["id"]));
    } else if (type != "cache" && type != "tmpfs") {
      draft().leave_out(where(), flag, "a step has no such mount");
    }
  }

  void run() {
    Step step{{current_->script(), where()}};
    std::vector<DockerCopy> binds;
    for (const std::string& flag : current_->flags) {
      if (flag.starts_with("--mount=")) {
        read_mount(flag, step, binds);
      } else if (!flag.starts_with("--network=")) {
        draft().leave_out(where(), flag, "a step has no such option");
      }
    }
    for (const DockerCopy& bind : binds) {
      if (!bind.flag("from").empty()) continue;
      for (const FileCopy& file : copy_from_context(bind, context_, stage()))
        stage().mounts.push_back(file);
    }
    const Strings usual =
        std::exchange(stage().shell, current_->own_shell().value_or(stage().shell));
    const bool is_step = add_script(step, stage());
    stage().shell = usual;
    stage().mounts.clear();
    if (!is_step) return;
    if (std::ranges::count(current_->flags, "--network=none") > 0)
      stage().actions.back().step.network = false;
    for (const DockerCopy& bind : binds) {
      add_copy(bind);
      draft().note(where(),
                   fmt::format("the mount at `{}` becomes a copy, which stays", bind.destination));
    }
  }

  std::vector<Instruction> instructions_;
  fs::path context_;
  DockerStage preamble_;  ///< What precedes the first FROM.
  std::vector<NamedStage> stages_;
  const Instruction* current_ = nullptr;
  bool has_own_cmd_ = false;
};

}  // namespace

void import_dockerfile(const fs::path& file, Draft& draft) {
  draft = Translator(file, draft).translate(file);
}

}  // namespace cudaimg
