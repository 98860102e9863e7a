#include "init/script.h"

#include <fmt/core.h>

#include <algorithm>

#include "init/conda.h"
#include "init/importers.h"
#include "init/knowledge.h"
#include "init/shell.h"
#include "python/venv.h"

namespace cudaimg {
namespace {

bool is_assignment(const std::string& word) {
  return !match(word, R"([A-Za-z_]\w*=.*)").empty();
}

/// Whether the words are known without running anything. NVIDIA's packages are left out by any
/// name.
bool is_exact(const Words& parsed) {
  return !parsed.dynamic && parsed.unknown.empty() &&
         std::ranges::none_of(parsed.words, [](const std::string& word) {
           return word.find("$(") != std::string::npos && !known().os_packages.cuda(word);
         });
}

/// One script on its way into a stage.
class Script {
 public:
  Script(DockerStage& stage, Location where)
      : stage_(stage),
        draft_(stage.draft),
        where_(std::move(where)),
        variables_(stage.variables),
        directory_(stage.workdir) {}

  /// What is left for a step.
  std::string translate(const std::string& script) {
    std::string text;
    size_t worth_keeping = 0;
    for (ShellCommand& command : split_commands(script)) {
      const Fate fate = read(command.text);
      if (fate == Fate::absorbed) continue;
      text += command.text;
      if (fate == Fate::kept) worth_keeping = text.size();
      text += command.separator;
    }
    return text.substr(0, worth_keeping);
  }

 private:
  enum class Fate {
    absorbed,
    setting,  ///< It matters only to the commands after it.
    kept,
  };

  /// May rewrite `command`.
  Fate read(std::string& command) {
    std::string bare = command;
    for (const char* noise : {" > /dev/null", " >/dev/null", " 2>&1"})
      bare = replace_all(bare, noise, "");
    const Words parsed = read_words(bare, variables_, Splitting::shell);
    const bool exact = is_exact(parsed);
    Strings words = parsed.words;
    const auto program = std::ranges::find_if(words, [](const std::string& word) {
      return !is_assignment(word) && match(word, "sudo|env|export|-[EH]").empty();
    });
    Strings assignments;
    std::copy_if(words.begin(), program, std::back_inserter(assignments), is_assignment);
    words.erase(words.begin(), program);
    if (words.empty() || (!exact && is_assignment(parsed.words[0]))) {
      remember(assignments, exact);
      if (words.empty()) return Fate::setting;
    }
    if (Strings inner = without_conda_run(words);
        exact && !draft_.base_has_conda && inner != words) {
      words = std::move(inner);
      command = assignments.empty() ? shell_line(words)
                                    : "env " + shell_line(assignments) + " " + shell_line(words);
    }
    if (exact && follow(words)) return Fate::setting;
    if (is_dropped(exact ? join(words, " ") : bare)) return Fate::absorbed;
    if (exact && install(words, assignments)) return Fate::absorbed;
    if (!exact || !link_venv(words, command)) keep(command);
    return command.empty() ? Fate::absorbed : Fate::kept;
  }

  void remember(const Strings& assignments, bool exact) {
    for (const std::string& word : assignments) {
      const auto [name, value] = cut(word, '=');
      variables_.erase(std::string(name));
      if (!exact) continue;
      variables_.emplace(name, value);
      settings_.push_back(word);
    }
  }

  /// Tracks the directories. True if the command does nothing but set the shell's state.
  bool follow(const Strings& words) {
    if (words[0] == "mkdir") {
      for (const std::string& path : operands({words.begin() + 1, words.end()}, "-m")) {
        stage_.directories.insert(image_path(directory_, path));
      }
    } else if (words[0] == "popd") {
      directory_ = stage_.workdir;
    } else if (words.size() == 2 && (words[0] == "cd" || words[0] == "pushd")) {
      directory_ = image_path(directory_, words[1]);
    }
    return !match(words[0], "cd|pushd|popd|set|true").empty();
  }

  bool is_dropped(const std::string& line) {
    if (line.find('\n') != std::string::npos) return false;
    const auto& kinds = known().commands;
    if (kinds.needless(line) || (kinds.set_up_conda(line) && !draft_.base_has_conda)) {
      draft_.needless.insert(where_.line);
      return true;
    }
    std::string& installer = stage_.conda_installer;
    if (!installer.empty() && line.find(installer) != std::string::npos) return true;
    if (kinds.set_up_conda(line) || !kinds.install_conda(line)) return false;
    const Strings saved =
        match(line, R"((?:wget|curl) (?:.* )?-\w*[oO] ?(?:\S*/)?([^\s/]+\.sh)\b.*)");
    if (!saved.empty()) installer = saved[1];
    draft_.base_has_conda = false;
    draft_.leave_out(where_, line, "`conda` packages need no installer");
    return true;
  }

  bool install(Strings words, const Strings& assignments) {
    std::string program = fs::path(words[0]).filename();
    if (!match(program, R"((python|pip)3\.\d+)").empty()) draft_.want_python(program, where_);
    if (words.size() > 2 && program.starts_with("python") && words[1] == "-m") {
      program = words[2];
      words.erase(words.begin(), words.begin() + 2);
    } else if (words.size() > 1 && program == "uv" && words[1] == "pip") {
      program = "pip";
      words.erase(words.begin());
    }
    words.erase(words.begin());
    if (program == "apt-get" || program == "apt") return install_packages(words);
    if (!match(program, "conda|mamba|micromamba").empty())
      return !draft_.base_has_conda && add_conda_install(words, where_, finder(), draft_);
    if (program == "uv" && !words.empty() && words[0] == "sync") return sync_project(words);
    if (match(program, R"(pip[\d.]*)").empty() || !install_wheels(words)) return false;
    for (const Strings& list : {settings_, assignments}) {
      for (const std::string& word : list) set_for_builds(word);
    }
    return true;
  }

  void set_for_builds(const std::string& assignment) {
    const std::string name(cut(assignment, '=').first);
    const std::string value(cut(assignment, '=').second);
    if (!draft_.absorb_variable(name, value, where_))
      set_variable(draft_.spec.build.env, name, value);
  }

  bool install_packages(const Strings& arguments) {
    const Strings names = operands(arguments, "-o|-t");
    const auto is_file = [](const std::string& name) { return name.ends_with(".deb"); };
    if (names.empty() || names[0] != "install" || stage_.has_own_repository ||
        std::ranges::any_of(names, is_file)) {
      return false;
    }
    for (size_t i = 1; i < names.size(); ++i) draft_.add_package({names[i], where_});
    return true;
  }

  bool install_wheels(Strings arguments) {
    const auto verb = std::ranges::find(arguments, "install");
    if (verb == arguments.end()) return false;
    arguments.erase(verb);
    const auto obstacle = add_pip_install(arguments, where_, finder(), draft_);
    if (obstacle) reason_ = fmt::format(", because of `{}`", *obstacle);
    return !obstacle;
  }

  bool sync_project(const Strings& arguments) {
    const auto file = finder()("pyproject.toml");
    if (!file) return false;
    import_python_project(*file, draft_);
    draft_.note(where_, fmt::format("`uv {}` becomes `pip.from`, without its options",
                                    join(arguments, " ")));
    return true;
  }

  /// Makes a new virtual environment another name for the image's own.
  bool link_venv(const Strings& words, std::string& command) {
    const Strings found = match(join(operands(words, "--python|-p"), " "),
                                R"((?:(?:\S*python[\d.]*|uv) v(?:irtual)?env|virtualenv) ?(\S*))");
    if (found.empty()) return false;
    draft_.uses_python = true;
    const std::string path = image_path(directory_, found[1].empty() ? ".venv" : found[1]);
    stage_.directories.insert(path);
    command = path == "/" + kVenv ? "" : shell_line({"ln", "-sT", "/" + kVenv, path});
    return true;
  }

  /// Prepares a command for its step, and says what the user should know about it.
  void keep(std::string& command) {
    const auto has = [&](const std::string& pattern) {
      return Patterns{{".*\\b" + pattern + "\\b.*"}}(command);
    };
    draft_.uses_python |= has(R"((python|pip)[\d.]*)");
    stage_.has_own_repository |= known().commands.add_repository(command);
    const bool apt = has(R"(apt(-get)? (.* )?install)");
    if (has(R"((yum|dnf|microdnf) (.* )?install)")) {
      draft_.leave_out(where_, std::exchange(command, {}), "list Debian's names under `packages`");
    } else if (!draft_.base_has_conda &&
               !match(command, R"((\S*/)?(conda|mamba|micromamba) .*)").empty()) {
      draft_.leave_out(where_, std::exchange(command, {}), "the image has no conda command");
    } else if (apt || has("(conda|mamba) (.* )?(install|create)") ||
               has(R"((pip[\d.]* (.* )?install|setup\.py (install|develop)|poetry install))")) {
      draft_.note(where_, fmt::format("`{}` stays a step{}, so what it installs is not locked",
                                      command, reason_));
    } else if (has(R"((pip[\d.]* uninstall|apt(-get)? (.* )?(remove|purge)))")) {
      draft_.note(where_, fmt::format("`{}` now runs after everything is installed", command));
    }
    const Strings activated =
        match(command, R"((.*)\b(?:conda|mamba|source) activate \S+ *&& *(.*))");
    if (!activated.empty() && !draft_.base_has_conda) command = activated[1] + activated[2];
    if (has(R"(pip[\d.]* install)")) command = replace_all(command, " --user ", " ");
    if (apt && !has("update")) command = "apt-get update && " + command;
    reason_.clear();
  }

  FindLocal finder() const {
    return
        [this](const std::string& path) { return stage_.local_path(image_path(directory_, path)); };
  }

  DockerStage& stage_;
  Draft& draft_;
  Location where_;
  Environment variables_;
  std::string directory_;
  Strings settings_;    ///< The script's own assignments.
  std::string reason_;  ///< Why the current command installs nothing through the spec.
};

}  // namespace

bool add_script(Step step, DockerStage& stage) {
  auto& [text, where] = step.command;
  text = Script(stage, where).translate(text);
  if (text.empty()) return false;
  step.network |= known().commands.network(replace_all(text, " && ", "\n"));
  if (!stage.shell.empty()) text = shell_line(stage.shell) + " " + shell_word(text);
  if (const auto& user = stage.draft.spec.user;
      user && match(user->value, "(root|0)(:.*)?").empty()) {
    stage.draft.note(where, fmt::format("this step runs as root, not as `{}`", user->value));
    if (const std::string name = stage.account(); !name.empty()) {
      if (!stage.variables.contains("HOME"))
        text = fmt::format("HOME=~{} && export HOME && {}", name, text);
      stage.acted_as.emplace(name, where);
    }
  }
  stage.add_action(std::move(step));
  return true;
}

}  // namespace cudaimg
