#include "init/copies.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>

#include "init/requirements.h"
#include "init/shell.h"

namespace cudaimg {
namespace {

bool has_wildcard(const std::string& path) {
  return path.find_first_of("*?[") != std::string::npos;
}

/// The files that a source, which may hold wildcards, names in the build context.
std::vector<fs::path> find_sources(const fs::path& context, const std::string& source) {
  std::vector<fs::path> found = {context};
  std::error_code ignored;
  for (const std::string& part : split(image_path("/", source), "/")) {
    for (const fs::path& parent : std::exchange(found, {})) {
      for (const fs::path& path : fs::directory_iterator(parent, ignored)) {
        const bool fits =
            path.filename() == part || fnmatch(part.c_str(), path.filename().c_str(), 0) == 0;
        if (fits && fs::exists(path, ignored)) found.push_back(path);
      }
    }
  }
  std::ranges::sort(found);
  return found;
}

bool goes_into(const DockerCopy& copy, const DockerStage& stage) {
  return copy.destination.ends_with('/') || copy.sources.size() > 1 ||
         stage.directories.contains(image_path(stage.workdir, copy.destination));
}

/// Adds a step that does what a flag does, where the spec's own field cannot.
void add_flag_step(const DockerCopy& copy, const std::string& flag, const std::string& path,
                   DockerStage& stage) {
  if (copy.flag(flag).empty()) return;
  stage.actions.push_back(
      {{{shell_line({flag, "-R", copy.flag(flag), path}), copy.where}}, stage.workdir, {}});
}

void apply_flags(const DockerCopy& copy, const std::string& path, FileCopy& file,
                 DockerStage& stage) {
  for (const auto& [name, value] : copy.flags) {
    auto* download = std::get_if<FileCopy::Download>(&file.from);
    if (name == "chmod" && !match(value, "[0-7]{3,4}").empty()) {
      file.mode = std::stoul(value, nullptr, 8);
    } else if (name == "chown" && !match(value, R"((\d+|root)(:(\d+|root))?)").empty()) {
      file.owner = {value, copy.where};
    } else if (name == "chown" || name == "chmod") {
      add_flag_step(copy, name, path, stage);  // Accounts are made by steps, which follow files.
    } else if (name == "exclude") {
      file.exclude.push_back(value);
    } else if (name == "checksum" && download != nullptr &&
               !match(value, "sha256:[0-9a-f]{64}").empty()) {
      download->sha256 = Digest::parse(value);
    } else if (name != "link" && name != "from") {
      stage.draft.leave_out(copy.where, "--" + name, "`files` has no such option");
    }
  }
}

/// Where the file `name` ends up.
std::string target_of(const DockerCopy& copy, const fs::path& name, const DockerStage& stage) {
  const std::string to = image_path(stage.workdir, copy.destination);
  return goes_into(copy, stage) ? image_path(to, name.filename()) : to;
}

FileCopy place(const DockerCopy& copy, const decltype(FileCopy::from)& from, DockerStage& stage) {
  const auto* path = std::get_if<fs::path>(&from);
  const bool directory = path != nullptr && fs::is_directory(*path);
  FileCopy file{
      .from = from, .to = image_path(stage.workdir, copy.destination), .where = copy.where};
  file.unpack = copy.is_add && path != nullptr && !directory &&
                !match(path->filename().native(), R"(.*\.(tar(\.\w+)?|tgz|tbz2|txz))").empty();
  file.into = !directory && goes_into(copy, stage);
  if (directory || file.unpack || file.into) stage.directories.insert(file.to);
  const bool whole = directory || file.unpack || path == nullptr;
  apply_flags(copy, whole ? file.to : target_of(copy, *path, stage), file, stage);
  return file;
}

void take_python(const Draft& donor, Draft& draft) {
  for (const Located<std::string>& line : donor.spec.pip.lines) add_requirement(line, draft);
  for (const Located<std::string>& line : donor.requirements) add_once(draft.requirements, line);
  for (const std::string& index : donor.spec.pip.indexes)
    draft.add_index({index, donor.base.where});
  for (const std::string& link : donor.spec.pip.find_links)
    add_once(draft.spec.pip.find_links, link);
  if (!draft.spec.pip.from) draft.spec.pip.from = donor.spec.pip.from;
  draft.uses_python |= draft.spec.pip.from.has_value();
  for (const std::string& package : donor.spec.conda) add_once(draft.spec.conda, package);
  if (!draft.python) draft.python = donor.python;
}

/// What the donor installs, which source packages may need as much as its steps do.
void take_tools(const Draft& donor, Draft& draft) {
  take_python(donor, draft);
  BuildRequest& build = draft.spec.build;
  for (const auto& list : {donor.spec.build.packages, donor.spec.packages}) {
    for (const Located<std::string>& package : list) add_once(build.packages, package);
  }
  if (donor.uses_python && donor.spec.pip.lines.empty()) add_once(build.packages, {"python3", {}});
  for (const Variables& list : {donor.spec.build.env, donor.spec.env}) {
    for (const auto& [name, value] : list) set_variable(build.env, name, value);
  }
  if (!draft.spec.cuda.version) draft.spec.cuda.version = donor.spec.cuda.version;
  draft.stage_has_nvcc |= donor.stage_has_nvcc || donor.toolkit == Draft::Toolkit::devel;
  if (draft.spec.cuda.gpus.empty()) draft.spec.cuda.gpus = donor.spec.cuda.gpus;
  for (const auto& [text, where] : donor.notes) draft.note(where, text);
  draft.needless.insert(donor.needless.begin(), donor.needless.end());
}

/// Appends those of `more` that come from lines that `items` has nothing from.
template <typename Item>
void add_new_lines(std::vector<Item>& items, std::vector<Item> more, const auto& line_of) {
  std::erase_if(more, [&](const Item& item) {
    return std::ranges::count(items, line_of(item), line_of) > 0;
  });
  items.insert(items.end(), more.begin(), more.end());
}

void take_steps(const DockerStage& donor, BuildRequest& build) {
  const Spec& spec = donor.draft.spec;

  for (const auto& files : {spec.build.files, spec.files}) {
    add_new_lines(build.files, files, [](const FileCopy& file) { return file.where.line; });
  }
  for (const auto& steps : {spec.build.run, donor.steps(BuildRequest::kDirectory, build.env)}) {
    add_new_lines(build.run, steps, [](const Step& step) { return step.command.where.line; });
  }
}

void keep(const DockerCopy& copy, const std::string& source, const DockerStage& donor,
          DockerStage& stage) {
  BuildRequest& build = stage.draft.spec.build;
  take_steps(donor, build);
  if (!donor.draft.spec.pip.lines.empty()) {
    stage.draft.note(donor.draft.spec.pip.lines[0].where,
                     "this stage's `pip` packages go in the image too");
  }
  for (const BuildRequest::Kept& kept : donor.draft.spec.build.keep) {
    if (kept.from.value == kept.to) continue;
    stage.draft.note(kept.from.where, fmt::format("the stages share one `build`, where `{}` is not "
                                                  "copied to `{}`",
                                                  kept.from.value, kept.to));
  }
  std::string from = image_path("/", source);
  std::string to = image_path(stage.workdir, copy.destination);
  const auto is_from = [&](const BuildRequest::Kept& kept) { return kept.from.value == from; };
  if (has_wildcard(from) || std::ranges::any_of(build.keep, is_from)) {
    // `keep` takes each path once, and no wildcards.
    const std::string gathered = fmt::format("/kept/{}", build.keep.size() + 1);
    const std::string command =
        has_wildcard(from)
            ? fmt::format("mkdir -p {0} && cp -a {1} {0}", gathered, from)
            : fmt::format("mkdir -p /kept && cp -a {} {}", shell_word(from), gathered);
    build.run.push_back({{command, copy.where}});
    from = gathered;
  }
  const fs::path name = fs::path(image_path("/", source)).filename();
  if (has_wildcard(source) || source.ends_with('/') || name == fs::path(to).filename() ||
      donor.directories.contains(image_path("/", source))) {
    if (name != fs::path(to).filename()) stage.directories.insert(to);
  } else if (goes_into(copy, stage)) {
    stage.draft.note(copy.where, fmt::format("`{}` is taken to be a file; if it is a directory, "
                                             "keep it as `{}`",
                                             source, to));
    to = target_of(copy, name, stage);
  }
  build.keep.push_back({{from, copy.where}, to});
  for (const char* flag : {"chown", "chmod"}) add_flag_step(copy, flag, to, stage);
}

}  // namespace

std::string DockerCopy::flag(const std::string& name) const {
  const auto found = flags.find(name);
  return found == flags.end() ? "" : found->second;
}

fs::path find_context(const fs::path& file, const std::vector<Instruction>& instructions) {
  const fs::path own = file.parent_path();
  std::vector<fs::path> choices = {own, own.parent_path(), fs::current_path()};
  if (!match(lowercase(own.filename().native()), R"(docker(files?)?|\.dev(ops|container))")
           .empty()) {
    std::swap(choices[0], choices[1]);
  }
  return std::ranges::max(choices, {}, [&](const fs::path& context) {
    return std::ranges::count_if(instructions, [&](const Instruction& instruction) {
      const Strings words = instruction.list().value_or(split(instruction.text, " \t"));
      return (instruction.keyword == "copy" || instruction.keyword == "add") && !words.empty() &&
             !find_sources(context, words[0]).empty();
    });
  });
}

std::vector<FileCopy> copy_from_context(const DockerCopy& copy, const fs::path& context,
                                        DockerStage& stage) {
  std::vector<FileCopy> files;
  for (const std::string& source : copy.sources) {
    if (!match(source, R"(git@.*|\w+://.*\.git(#.*)?)").empty()) {
      stage.draft.leave_out(copy.where, source, "clone it in a step, or list it under `pip`");
    } else if (!match(source, R"(https?://\S+)").empty()) {
      const std::string url = stage.draft.without_logins({source, copy.where});
      files.push_back(place(copy, FileCopy::Download{url, {}}, stage));
    } else {
      const std::vector<fs::path> paths = find_sources(context, source);
      if (paths.empty()) stage.draft.leave_out(copy.where, source, "there is no such file here");
      if (paths.size() > 1) stage.directories.insert(image_path(stage.workdir, copy.destination));
      for (const fs::path& path : paths) files.push_back(place(copy, path, stage));
    }
  }
  return files;
}

void copy_from_stage(const DockerCopy& copy, const DockerStage& donor, DockerStage& stage) {
  take_tools(donor.draft, stage.draft);
  const bool builds = !donor.actions.empty() || !donor.draft.spec.build.run.empty();
  for (const std::string& source : copy.sources) {
    const auto local = donor.local_path(image_path("/", source));
    if (!match(source, R"(.*(/\.?venv|/(site|dist)-packages|/\.local|conda\d?(/envs(/[^/]+)?)?)/?)")
             .empty()) {
      stage.draft.uses_python = true;
      stage.draft.leave_out(
          copy.where, source,
          "the image gets that stage's `pip` and `conda` packages, but none that a step installs");
    } else if (local && (!builds || !fs::is_directory(*local))) {
      stage.draft.spec.files.push_back(place(copy, *local, stage));
    } else if (builds) {
      keep(copy, source, donor, stage);
    } else {
      stage.draft.leave_out(copy.where, source, "no step of that stage makes it");
    }
  }
}

void copy_text(const DockerCopy& copy, const std::string& name, const std::string& content,
               bool expands, DockerStage& stage) {
  const fs::path path = target_of(copy, name, stage);
  stage.add_action(
      {{fmt::format(
            "mkdir -p {0} && cat > {1} <<{2}{3}{2}\n{4}{3}", shell_word(path.parent_path()),
            shell_word(path), expands ? "" : "'", name,
            expands ? replace_all(replace_all(content, "`", "\\`"), "$(", "\\$(") : content),
        copy.where}});
  for (const char* flag : {"chown", "chmod"}) add_flag_step(copy, flag, path, stage);
}

}  // namespace cudaimg
