#include "base/process.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "base/tasks.h"

namespace cudaimg {
namespace {

/// posix_spawn cannot tie a child's life to its parent's.
pid_t spawn(const std::vector<char*>& arguments, const std::vector<char*>& variables,
            const fs::path& directory, const std::array<int, 3>& streams) {
  const pid_t parent = getpid();
  volatile int error = 0;
  const pid_t child = vfork();
  if (child == 0) {
    signal(SIGTERM, SIG_DFL);
    if (prctl(PR_SET_PDEATHSIG, SIGTERM) == 0 && getppid() == parent &&
        dup2(streams[0], STDIN_FILENO) >= 0 && dup2(streams[1], STDOUT_FILENO) >= 0 &&
        dup2(streams[2], STDERR_FILENO) >= 0 && chdir(directory.c_str()) == 0)
      execve(arguments[0], arguments.data(), variables.data());
    error = errno;
    _exit(127);
  }
  if (error != 0) {
    TEMP_FAILURE_RETRY(waitpid(child, nullptr, 0));
    errno = error;
  }
  if (child < 0 || error != 0) throw_errno("run", arguments[0]);
  return child;
}

}  // namespace

Process::Process(pid_t pid)
    : file_(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)), "a process") {}

bool Process::has_ended(int milliseconds_to_wait) const {
  pollfd event{fd(), POLLIN, 0};
  return poll(&event, 1, milliseconds_to_wait) > 0;
}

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
  const bool cleaning_up = work_cancelled();
  const pid_t child = spawn(c_array(command.arguments), c_array(assignments), command.directory,
                            {in.fd(), out.fd(), err.fd()});
  const Process process(child);
  while (!process.has_ended(100)) {
    if (!work_cancelled() || cleaning_up) continue;
    kill(child, SIGTERM);
    break;
  }
  int status = 0;
  if (TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
    throw_errno("wait for", command.arguments[0]);
  throw_if_cancelled();
  return {exit_status(status), out.read_all(), err.read_all()};
}

}  // namespace cudaimg
