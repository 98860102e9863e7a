#include "init/requirements.h"

#include <fmt/core.h>

#include <algorithm>

#include "init/shell.h"
#include "python/names.h"

namespace cudaimg {
namespace {

/// Only looks: the spec names the file, so pip's rules for it stay in force.
void scan_requirements(const fs::path& file, Draft& draft) {
  const auto note = [&](const Location& where, const std::string& problem, const std::string&) {
    draft.note(where, problem);
  };
  for (const auto& [line, where] : read_requirements_file(file, note).as_written) {
    const Strings local = match(line, R"(.*@ *file://(/[^\s;#]*).*)");
    if (!local.empty() && !fs::exists(local[1])) {
      draft.note(where, fmt::format("`{}` names a file that is not here", line));
    } else if (!match(line, R"([\w.-]+=[\w.]+(=\w+)?)").empty()) {
      draft.note(where, fmt::format("`{}` is conda's syntax: pip needs NAME==VERSION", line));
    } else {
      draft.requirements.push_back({line.substr(0, line.find(" --hash")), where});
    }
  }
}

/// Adds a requirement that may be a path. False if it is one, and not the project's.
bool add_target(const Located<std::string>& target, bool editable, const FindLocal& find,
                Draft& draft) {
  const std::string& text = target.value;
  const std::string prefix = editable ? "-e " : "";
  const bool remote = text.find("://") != std::string::npos;
  if (remote || (!editable && !required_package(text).empty())) {
    add_requirement({prefix + text, target.where}, draft);
    return true;
  }
  const size_t extras = std::min(text.find('['), text.size());
  const auto path = text.empty() ? std::nullopt : find(text.substr(0, extras));
  if (!path) return false;
  add_requirement({prefix + draft.relative(*path) + text.substr(extras), target.where}, draft);
  return true;
}

bool add_option(const std::string& option, const Located<std::string>& value, const FindLocal& find,
                Draft& draft) {
  if (option == "-e" || option == "--editable") return add_target(value, true, find, draft);
  if (option == "-i" || option.ends_with("index-url")) {
    draft.add_index(value);
    return true;
  }
  const bool remote = value.value.find("://") != std::string::npos;
  const auto path = remote ? std::nullopt : find(value.value);
  if (!remote && !path) return false;
  const std::string letter = option.starts_with("--") ? option.substr(1, 2) : option;
  if (letter == "-f") {
    draft.spec.pip.find_links.push_back(path ? draft.relative(*path) : draft.without_logins(value));
  } else if (remote) {
    add_requirement({letter + " " + value.value, value.where}, draft);
  } else if (fs::is_regular_file(*path)) {
    add_requirements_file(letter, *path, value.where, draft);
  } else {
    return false;
  }
  return true;
}

}  // namespace

void add_requirement(const Located<std::string>& requirement, Draft& draft) {
  draft.uses_python = true;
  const Located<std::string> line{draft.without_logins(requirement), requirement.where};
  if (line.value == "pip") return;
  auto& lines = draft.spec.pip.lines;
  const std::string name = required_package(line.value);
  const auto earlier = std::ranges::find_if(lines, [&](const Located<std::string>& other) {
    return !name.empty() && required_package(other.value) == name && other.value != line.value &&
           (other.value + line.value).find_first_of(";[") == std::string::npos;
  });
  if (earlier == lines.end()) {
    add_once(lines, line);
  } else if (normalize_package_name(line.value) != name) {
    draft.leave_out(earlier->where, earlier->value, fmt::format("`{}` replaces it", line.value));
    *earlier = line;
  }
  draft.requirements.push_back(line);
}

void add_requirements_file(const std::string& option, const fs::path& file, const Location& where,
                           Draft& draft) {
  const std::string path = draft.relative(file);
  const std::string word = shell_word(path.starts_with("./") ? path.substr(2) : path);
  add_requirement({option + " " + word, where}, draft);
  if (option == "-r") scan_requirements(file, draft);
}

std::optional<std::string> add_pip_install(const Strings& arguments, const Location& where,
                                           const FindLocal& find, Draft& draft) {
  Draft trial = draft;
  trial.uses_python = true;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const std::string& word = arguments[i];
    const Strings option = match(
        word,
        "(-[rcefi]|--(?:requirement|constraint|editable|find-links|(?:extra-)?index-url))=?(.*)");
    const Strings ignored =
        match(word,
              "--(?:(?:default-)?timeout|retries|progress-bar|root-user-action|cache-dir|"
              "upgrade-strategy|index-strategy|trusted-host)(=.*)?");
    bool added = true;
    if (!option.empty()) {
      const bool apart = option[2].empty() && i + 1 < arguments.size();
      added = add_option(option[1], {apart ? arguments[++i] : option[2], where}, find, trial);
    } else if (!ignored.empty()) {
      if (ignored[1].empty()) ++i;
    } else if (word == "--pre" || word == "--no-index") {
      add_requirement({word, where}, trial);
    } else if (word.starts_with('-')) {
      added = !match(word,
                     "-[UqvI]+|--(upgrade|quiet|verbose|user|system|no-cache(-dir)?|no-input|"
                     "force-reinstall|ignore-installed|no-build-isolation|break-system-packages|"
                     "disable-pip-version-check|no-warn-script-location|prefer-binary|use-pep517|"
                     "require-hashes|(no-)?compile)")
                   .empty();
    } else {
      added = add_target({word, where}, false, find, trial);
    }
    if (!added) return arguments[i];
  }
  draft = std::move(trial);
  return std::nullopt;
}

void add_requirement_line(const Located<std::string>& line, const fs::path& directory,
                          Draft& draft) {
  const std::string text = without_comment(line.value);
  if (text.empty()) return;
  const auto find = [&](const std::string& path) {
    return fs::exists(directory / path) ? std::optional(directory / path) : std::nullopt;
  };
  const Strings arguments =
      text.starts_with('-') ? read_words(text, {}, Splitting::words).words : Strings{text};
  if (const auto obstacle = add_pip_install(arguments, line.where, find, draft)) {
    draft.leave_out(line.where, text,
                    fmt::format("`{}` is no package, known option or file here", *obstacle));
  }
}

}  // namespace cudaimg
