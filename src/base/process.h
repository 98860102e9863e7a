#pragma once

#include <map>
#include <optional>

#include "base/file.h"
#include "base/text.h"

namespace cudaimg {

using Environment = std::map<std::string, std::string>;

/// "NAME=value" for each variable, and back.
Strings to_assignments(const Environment& variables);
Environment from_assignments(const Strings& assignments);

/// A null-terminated array for exec. It points into `strings`.
std::vector<char*> c_array(const Strings& strings);

/// A wait status as a shell reports it: the exit code, or 128 plus the signal.
int exit_status(int wait_status);

/// The path in an environment variable, or else `fallback`.
fs::path path_variable(const char* name, const fs::path& fallback);
fs::path home_directory();
/// Where the user's settings are: $XDG_CONFIG_HOME or ~/.config.
fs::path config_home();

/// Finds a program beside this one, or else on PATH.
std::optional<fs::path> find_program(const std::string& name);

/// Tells when a process has ended. Safe between fork and exec.
class Process {
 public:
  explicit Process(pid_t pid);

  /// Becomes readable at the end.
  int fd() const { return file_.fd(); }
  bool has_ended(int milliseconds_to_wait = 0) const;

 private:
  File file_;
};

struct Command {
  Strings arguments;  ///< The first is the program's path. No shell is involved.
  std::string input = {};
  Environment extra_environment = {};
  fs::path directory = ".";
};

struct CommandResult {
  int status = 0;
  std::string out;
  std::string err;
};

/// Runs a program of the host to its end. It gets SIGTERM if the work is cancelled meanwhile, or
/// cudaimg is killed.
CommandResult run_command(const Command& command);

}  // namespace cudaimg
