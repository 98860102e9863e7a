#pragma once

#include <array>
#include <csignal>

#include "sandbox/emulation.h"
#include "sandbox/sandbox.h"

namespace cudaimg {

/// What the child sends to its parent. It carries a file, or reports a failure.
struct ChildMessage {
  enum class Stage { listening, setup, overlay, exec };
  Stage stage = Stage::listening;
  int error = 0;
  std::array<char, 512> action = {};
};

/// The inside of a sandbox, from clone to exec.
///
/// The parent has other threads, whose locks the child inherits. So the constructor, which runs in
/// the parent, does all the allocating, and `run` makes only system calls.
class SandboxChild {
 public:
  SandboxChild(const Sandbox& sandbox, SandboxMode mode, int socket);

  /// Asks a chroot's first process to end everything in it, which SIGKILL would leave running.
  static constexpr int kStop = SIGUSR1;

  [[noreturn]] void run();
  /// Only tries whether it may mount.
  [[noreturn]] void probe() const;
  /// Only mounts the root, sends it, and waits to be killed.
  [[noreturn]] void hold_root() const;

 private:
  struct Mount {
    std::string source;
    std::string target;
    Strings parents;
    bool directory;
    bool writable;
    int source_fd;
    std::string content;
  };

  void require(bool ok, const char* action, const char* subject = "",
               ChildMessage::Stage stage = ChildMessage::Stage::setup) const;
  void send(const ChildMessage& message, int fd) const;
  void write_to(const char* path, const std::string& text) const;
  void begin() const;
  void mount_root() const;
  void mount_system() const;
  void mount_binds() const;
  void register_emulator() const;
  void make_read_only(const char* path) const;
  void enter_root();
  void enter_plain_root() const;
  [[noreturn]] void exec() const;

  const Sandbox& sandbox_;
  SandboxMode mode_;
  int socket_;
  Process parent_{getpid()};
  /// Only in a user namespace: outside one, binfmt_misc is the host's.
  std::optional<Emulation> emulation_;
  std::string uid_map_;
  std::string gid_map_;
  std::string overlay_options_;
  std::string filter_;
  std::vector<Mount> mounts_;
  Strings workdir_parents_;
  Strings programs_;
  Strings assignments_;
  std::vector<char*> argv_;
  std::vector<char*> envp_;
};

}  // namespace cudaimg
