#include "base/process.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/handle.h"
#include "base/tasks.h"

namespace cudaimg {

Strings to_assignments(const Environment& variables) {
  Strings assignments;
  for (const auto& [name, value] : variables) assignments.push_back(join({name, value}, "="));
  return assignments;
}

Environment from_assignments(const Strings& assignments) {
  Environment variables;
  for (const std::string& assignment : assignments) {
    const auto [name, value] = cut(assignment, '=');
    variables[std::string(name)] = value;
  }
  return variables;
}

std::vector<char*> c_array(const Strings& strings) {
  std::vector<char*> pointers;
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

int exit_status(int wait_status) {
  return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 128 + WTERMSIG(wait_status);
}

fs::path path_variable(const char* name, const fs::path& fallback) {
  const fs::path value = environment(name);
  return value.empty() ? fallback : value;
}

fs::path home_directory() {
  return path_variable("HOME", "/nonexistent");
}

fs::path config_home() {
  return path_variable("XDG_CONFIG_HOME", home_directory() / ".config");
}

std::optional<fs::path> find_program(const std::string& name) {
  Strings directories = split(environment("PATH"), ":");
  directories.insert(directories.begin(), fs::read_symlink("/proc/self/exe").parent_path());
  for (const std::string& directory : directories) {
    const fs::path path = fs::absolute(directory) / name;
    if (access(path.c_str(), X_OK) == 0 && fs::is_regular_file(path)) return path;
  }
  return std::nullopt;
}

CommandResult run_command(const Command& command) {
  Strings inherited;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    inherited.emplace_back(*variable);
  }
  Environment variables = command.extra_environment;
  variables.merge(from_assignments(inherited));
  const Strings assignments = to_assignments(variables);

  const File in = File::in_memory(command.input);
  const File out = File::in_memory();
  const File err = File::in_memory();
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  const Handle<posix_spawn_file_actions_t, posix_spawn_file_actions_destroy> release(&actions);
  posix_spawn_file_actions_adddup2(&actions, in.fd(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, out.fd(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, err.fd(), STDERR_FILENO);
  posix_spawn_file_actions_addchdir_np(&actions, command.directory.c_str());

  const std::string& program = command.arguments.at(0);
  pid_t child = 0;
  errno = posix_spawn(&child, program.c_str(), &actions, nullptr, c_array(command.arguments).data(),
                      c_array(assignments).data());
  if (errno != 0) throw_errno("run", program);
  int status = 0;
  if (TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0) throw_errno("wait for", program);
  throw_if_cancelled();
  return {exit_status(status), out.read_all(), err.read_all()};
}

}  // namespace cudaimg
