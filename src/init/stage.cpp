#include "init/stage.h"

#include <fmt/core.h>

#include <algorithm>

#include "init/shell.h"

namespace cudaimg {

std::string image_path(const std::string& directory, const std::string& path) {
  return "/" + join(split((fs::path(directory) / path).lexically_normal().native(), "/"), "/");
}

std::string DockerStage::account() const {
  const Strings name =
      match(draft.spec.user ? draft.spec.user->value : "", R"((?!root\b)([A-Za-z_][\w.-]*)(:.*)?)");
  return name.empty() ? "" : name[1];
}

void DockerStage::hand_over_homes() {
  const auto hand_over = [&](const char* chown, const std::string& name, const Location& where) {
    const std::string command =
        fmt::format("[ ! -d /home/{1} ] || {0} {1}: /home/{1}", chown, name);
    actions.push_back({{{command, where}}, workdir, {}});
  };
  for (const auto& [name, where] : acted_as) hand_over("chown -R", name, where);
  // `useradd` does not take over a home that `files` or `workdir` has made.
  const std::string name = account();
  const auto in_home = [&](const std::string& path) {
    return (path + "/").starts_with("/home/" + name + "/");
  };
  if (draft.spec.user && !acted_as.contains(name) &&
      (in_home(workdir) || std::ranges::any_of(draft.spec.files, in_home, &FileCopy::to))) {
    hand_over("chown", name, draft.spec.user->where);
  }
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
