#include "init/stage.h"

#include <fmt/core.h>

#include <algorithm>

#include "init/importers.h"
#include "init/knowledge.h"
#include "init/requirements.h"
#include "init/shell.h"
#include "python/venv.h"

namespace cudaimg {
namespace {

/// The words that are neither options nor the values of `valued` options.
Strings operands(const Strings& words, const std::string& valued) {
  Strings found;
  for (size_t i = 0; i < words.size(); ++i) {
    if (!match(words[i], valued).empty()) {
      ++i;
    } else if (!words[i].starts_with('-')) {
      found.push_back(words[i]);
    }
  }
  return found;
}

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
    if (exact && follow(words)) return Fate::setting;
    if (is_dropped(command, exact ? join(words, " ") : bare)) return Fate::absorbed;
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

  bool is_dropped(const std::string& command, const std::string& line) {
    if (line.find('\n') != std::string::npos) return false;
    if (known().commands.needless(line)) {
      draft_.needless.insert(where_.line);
    } else if (known().commands.conda(line)) {
      draft_.leave_out(where_, command, "conda is not supported, and Python is in /opt/venv");
    } else {
      return false;
    }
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
    if (!match(program, "conda|mamba|micromamba").empty()) return install_conda(words);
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
    const auto& kinds = known().variables;
    if (kinds.needless(name) || kinds.gpus(name) || kinds.indexes(name)) {
      draft_.add_variable(name, value, where_);
    } else {
      set_variable(draft_.spec.build.env, name, value);
    }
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
    const auto obstacle = add_pip_install(
        arguments, where_, [&](const std::string& path) { return local(path); }, draft_);
    if (obstacle) reason_ = fmt::format(", because of `{}`", *obstacle);
    return !obstacle;
  }

  bool install_conda(const Strings& arguments) {
    const Strings names = operands(arguments, "-[cnp]|--(channel|name|prefix)");
    if (names.size() == 3 && names[0] == "env") {
      const auto file = local(names[2]);
      if (file) import_conda_environment(*file, draft_);
      return file.has_value();
    }
    if (names.empty() || (names[0] != "install" && names[0] != "create")) return false;
    for (size_t i = 1; i < names.size(); ++i) add_conda_package({names[i], where_}, draft_);
    return true;
  }

  bool sync_project(const Strings& arguments) {
    const auto file = local("pyproject.toml");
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
    } else if (apt ||
               has(R"((pip[\d.]* (.* )?install|setup\.py (install|develop)|poetry install))")) {
      draft_.note(where_, fmt::format("`{}` stays a step{}, so what it installs is not locked",
                                      command, reason_));
    } else if (has(R"((pip[\d.]* uninstall|apt(-get)? (.* )?(remove|purge)))")) {
      draft_.note(where_, fmt::format("`{}` now runs after everything is installed", command));
    }
    if (has(R"(pip[\d.]* install)")) command = replace_all(command, " --user ", " ");
    if (apt && !has("update")) command = "apt-get update && " + command;
    reason_.clear();
  }

  std::optional<fs::path> local(const std::string& path) const {
    return stage_.local_path(image_path(directory_, path));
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

std::string image_path(const std::string& directory, const std::string& path) {
  return "/" + join(split((fs::path(directory) / path).lexically_normal().native(), "/"), "/");
}

std::string shell_line(const Strings& words) {
  Strings quoted;
  for (const std::string& word : words) quoted.push_back(shell_word(word));
  return join(quoted, " ");
}

bool DockerStage::run(Step step) {
  auto& [text, where] = step.command;
  text = Script(*this, where).translate(text);
  if (text.empty()) return false;
  step.network |= known().commands.network(replace_all(text, " && ", "\n"));
  if (!shell.empty()) text = shell_line(shell) + " " + shell_word(text);
  if (const auto& user = draft.spec.user; user && match(user->value, "(root|0)(:.*)?").empty()) {
    draft.note(where, fmt::format("this step runs as root, not as `{}`", user->value));
  }
  add_action(std::move(step));
  return true;
}

void DockerStage::add_action(Step step) {
  Environment used = variables;
  std::erase_if(used, [&](const auto& variable) {
    return !exported.contains(variable.first) && !refers_to(step.command.value, variable.first);
  });
  actions.push_back({std::move(step), workdir, std::move(used)});
}

std::optional<fs::path> DockerStage::local_path(const std::string& path) const {
  std::vector<FileCopy> copies = draft.spec.files;
  copies.insert(copies.end(), mounts.begin(), mounts.end());
  std::ranges::reverse(copies);
  for (const FileCopy& copy : copies) {
    const auto* from = std::get_if<fs::path>(&copy.from);
    if (from == nullptr || copy.unpack) continue;
    const bool renamed = fs::is_directory(*from) || !copy.into;
    const fs::path inside =
        fs::path(path).lexically_relative(renamed ? fs::path(copy.to) : copy.to / from->filename());
    if (inside.empty() || *inside.begin() == "..") continue;
    const fs::path found = inside == "." ? *from : *from / inside;
    if (std::error_code ignored; fs::exists(found, ignored)) return found;
  }
  return std::nullopt;
}

std::vector<Step> DockerStage::steps(const std::string& directory, const Variables& env) const {
  std::vector<Step> all;
  for (const Action& action : actions) {
    Strings commands;
    for (const auto& [name, value] : action.variables) {
      const bool inherited = refers_to(value, name);
      if (inherited || std::ranges::count(env, std::pair(name, value)) > 0) continue;
      commands.push_back(fmt::format("export {}={}", name, shell_word(value)));
    }
    if (action.directory != directory) {
      if (action.directory != "/")
        commands.push_back(shell_line({"mkdir", "-p", action.directory}));
      commands.push_back(shell_line({"cd", action.directory}));
    }
    commands.push_back(action.step.command.value);
    all.push_back(action.step);
    all.back().command.value = join(commands, " && ");
  }
  return all;
}

}  // namespace cudaimg
