#include "sandbox/sandbox.h"

#include <fmt/core.h>
#include <poll.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>
#include <system_error>
#include <thread>

#include "base/activity.h"
#include "base/tasks.h"
#include "rootfs/system.h"
#include "sandbox/child.h"
#include "sandbox/plain_root.h"
#include "sandbox/stand_ins.h"
#include "sandbox/virtual_owners.h"

#ifdef CUDAIMG_THREAD_SANITIZER
#include <sanitizer/linux_syscall_hooks.h>
#endif

namespace cudaimg {
namespace {

[[noreturn]] void throw_failure(ChildMessage::Stage stage, std::string_view action, int error) {
  const std::string message =
      fmt::format("cannot {}: {}", action, std::generic_category().message(error));
  if (stage == ChildMessage::Stage::overlay) throw OverlayError(message);
  if (stage == ChildMessage::Stage::exec) throw CommandNotStarted(message);
  const bool denied = error == EPERM || error == EACCES || error == ENOSPC;
  throw Error("the sandbox " + message, denied ? kSandboxRemedy : "");
}

/// Process 1 of a sandbox. The signal `stop` ends every process inside.
class Init {
 public:
  explicit Init(pid_t pid, int stop = SIGKILL) : pid_(pid), stop_(stop) {}
  Init(const Init&) = delete;
  Init& operator=(const Init&) = delete;
  ~Init() {
    if (pid_ == 0) return;
    signal(stop_);
    TEMP_FAILURE_RETRY(waitpid(pid_, nullptr, 0));
  }

  void signal(int number) const { kill(pid_, number); }

  /// Waits for the exit status. A signal that cancels the work is passed on as SIGTERM.
  int wait() {
    int status = 0;
    while (waitpid(pid_, &status, 0) < 0) {
      if (errno != EINTR) throw_errno("wait for", "the sandbox");
      if (work_cancelled()) signal(SIGTERM);
    }
    pid_ = 0;
    return exit_status(status);
  }

 private:
  pid_t pid_;
  int stop_;
};

/// Throws the failure that the child reported, or returns the file that it sent.
File receive_message(const File& socket, bool wait, Platform platform = Platform::host()) {
  ChildMessage message;
  iovec data{&message, sizeof message};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr header{};
  header.msg_iov = &data;
  header.msg_iovlen = 1;
  header.msg_control = control.data();
  header.msg_controllen = control.size();
  const int flags = MSG_CMSG_CLOEXEC | (wait ? 0 : MSG_DONTWAIT);
  if (TEMP_FAILURE_RETRY(recvmsg(socket.fd(), &header, flags)) <= 0) return {};
  if (message.error == ENOEXEC && platform != Platform::host()) throw Emulation::missing(platform);
  if (message.stage != ChildMessage::Stage::listening) {
    throw_failure(message.stage, message.action.data(), message.error);
  }
  int listener = -1;
  if (const cmsghdr* rights = CMSG_FIRSTHDR(&header)) {
    std::memcpy(&listener, CMSG_DATA(rights), sizeof listener);
  }
  return {listener, "the sandbox's answer"};
}

/// Answers the sandbox's system calls until it ends, or a build is cancelled.
void attend(const Process& init, const File& listener, const Sandbox& sandbox, SandboxMode mode) {
  const bool plain = mode == SandboxMode::chroot;
  const std::string root = plain ? sandbox.root : "";
  WaitingCall::prepare(listener);
  std::array events = {pollfd{init.fd(), POLLIN, 0}, pollfd{listener.fd(), POLLIN, 0}};
  while (events[0].revents == 0) {
    poll(events.data(), events.size(), 100);
    if (sandbox.purpose == Sandbox::Purpose::build) throw_if_cancelled();
    if ((events[1].revents & POLLIN) == 0) {
      if (events[1].revents != 0) events[1].fd = -1;
    } else if (const auto call = WaitingCall::receive(listener, root)) {
      if ((sandbox.owners == nullptr || !sandbox.owners->answer(*call)) &&
          (!plain || !answer_as_stand_in(sandbox, *call)))
        call->proceed();
    }
  }
}

/// The parent's end and the child's.
std::pair<File, File> make_sockets() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw_errno("create", "a socket");
  return {File(ends[0], "a socket"), File(ends[1], "a socket")};
}

/// Like fork, with the flags of clone.
pid_t fork_with(long flags) {
#ifdef CUDAIMG_THREAD_SANITIZER
  __sanitizer_syscall_pre_fork();  // It must learn that the child has no other threads.
#endif
  const long pid = syscall(SYS_clone, SIGCHLD | flags, 0, 0, 0, 0);
#ifdef CUDAIMG_THREAD_SANITIZER
  __sanitizer_syscall_post_fork(pid);
#endif
  return static_cast<pid_t>(pid);
}

/// The child is in new `namespaces`.
pid_t start_child(long namespaces) {
  const pid_t pid = fork_with(namespaces);
  if (pid < 0) throw_failure(ChildMessage::Stage::setup, "create namespaces", errno);
  return pid;
}

/// The same, from within the overlay's namespaces. A process with threads cannot enter those, so a
/// go-between does, and starts the child as its own sibling.
pid_t start_child_within(const Overlay& overlay, long namespaces) {
  const File answer = File::in_memory();
  const pid_t go_between = start_child(0);
  if (go_between == 0) {
    const pid_t pid = overlay.enter() ? fork_with(CLONE_PARENT | namespaces) : -1;
    if (pid == 0) return 0;
    _exit(pid > 0 && write(answer.fd(), &pid, sizeof pid) > 0 ? 0 : errno);
  }
  if (const int error = Init(go_between).wait(); error != 0)
    throw_failure(ChildMessage::Stage::setup, "create namespaces", error);
  return load<pid_t>(answer.read_all(), 0);
}

long namespaces_for(SandboxMode mode) {
  if (mode == SandboxMode::chroot) return 0;
  return CLONE_NEWNS | CLONE_NEWPID | (mode == SandboxMode::user_namespaces ? CLONE_NEWUSER : 0);
}

/// A host may grant namespaces and then deny mounts in them, so this tries both.
SandboxMode or_chroot(SandboxMode mode) {
  try {
    auto [socket, child_socket] = make_sockets();
    const Sandbox sandbox{.root = {}, .command = {""}};
    const SandboxChild child(sandbox, mode, child_socket.fd());
    const pid_t pid = start_child(namespaces_for(mode));
    if (pid == 0) child.probe();
    const int status = Init(pid).wait();
    receive_message(socket, false);
    if (status != 0) throw Error(fmt::format("the sandbox exited with status {}", status));
    return mode;
  } catch (const Error& error) {
    if (geteuid() != 0 || error.hint != kSandboxRemedy) throw;
    return SandboxMode::chroot;
  }
}

int run_as(const Sandbox& sandbox, SandboxMode mode) {
  const bool build = sandbox.purpose == Sandbox::Purpose::build;
  const bool plain = mode == SandboxMode::chroot;
  auto [socket, child_socket] = make_sockets();
  SandboxChild child(sandbox, mode, child_socket.fd());

  long namespaces = namespaces_for(mode);
  if (!plain) namespaces |= CLONE_NEWIPC;
  if (!plain && build) namespaces |= CLONE_NEWUTS | (sandbox.network ? 0 : CLONE_NEWNET);
  const pid_t pid = sandbox.overlay != nullptr
                        ? start_child_within(*sandbox.overlay, namespaces & ~CLONE_NEWUSER)
                        : start_child(namespaces);
  if (pid == 0) child.run();
  Init init(pid, plain ? SandboxChild::kStop : SIGKILL);
  child_socket = {};

  const Process process(pid);
  const File listener = sandbox.owners != nullptr || plain ? receive_message(socket, true) : File();
  std::jthread attendant;
  if (build) {
    attend(process, listener, sandbox, mode);
  } else if (plain) {
    attendant = std::jthread([&] {
      // Only the command's own user may read its memory. These calls change one thread's ids.
      syscall(SYS_setresgid, sandbox.user.gid, sandbox.user.gid, -1);
      syscall(SYS_setresuid, sandbox.user.uid, sandbox.user.uid, -1);
      attend(process, listener, sandbox, mode);
    });
  }
  // Ctrl-C reaches the user's program from the terminal, and what it means is up to that program.
  const auto on_interrupt = build ? SIG_DFL : std::signal(SIGINT, SIG_IGN);
  const int status = init.wait();
  if (!build) std::signal(SIGINT, on_interrupt);
  receive_message(socket, false, sandbox.platform);
  return status;
}

}  // namespace

Overlay::Overlay(const std::vector<fs::path>& layers, const fs::path& scratch)
    : mount_point_(scratch / "merged") {
  if (layers.empty() || sandbox_mode(Sandbox::Purpose::build) == SandboxMode::chroot)
    throw OverlayError("the layers cannot be stacked");
  auto [socket, child_socket] = make_sockets();
  const Sandbox sandbox{.root = scratch, .layers = layers, .command = {""}};
  const SandboxChild child(sandbox, SandboxMode::user_namespaces, child_socket.fd());
  const pid_t pid = start_child(CLONE_NEWUSER | CLONE_NEWNS);
  if (pid == 0) child.hold_root();
  const Init holder(pid);
  child_socket = {};
  root_ = receive_message(socket, true);
  user_namespace_ = File::open(fmt::format("/proc/{}/ns/user", pid));
  mount_namespace_ = File::open(fmt::format("/proc/{}/ns/mnt", pid));
}

bool Overlay::enter() const {
  return setns(user_namespace_.fd(), CLONE_NEWUSER) == 0 &&
         setns(mount_namespace_.fd(), CLONE_NEWNS) == 0;
}

std::vector<Bind> binds_with_devices(const Sandbox& sandbox) {
  std::vector<Bind> binds;
  for (const std::string name : {"null", "zero", "full", "random", "urandom", "tty"}) {
    if (fs::exists("/dev/" + name)) binds.push_back({"/dev/" + name, "/dev/" + name, true});
  }
  binds.insert(binds.end(), sandbox.binds.begin(), sandbox.binds.end());
  return binds;
}

SandboxMode sandbox_mode(Sandbox::Purpose purpose) {
  if (purpose == Sandbox::Purpose::run && geteuid() == 0) {
    static const SandboxMode for_root = or_chroot(SandboxMode::namespaces);
    return for_root;
  }
  static const SandboxMode mode = or_chroot(SandboxMode::user_namespaces);
  return mode;
}

int run_in_sandbox(Sandbox sandbox) {
  if (sandbox.purpose == Sandbox::Purpose::build) {
    sandbox.platform =
        platform_of(Root(sandbox.overlay != nullptr ? sandbox.overlay->view() : sandbox.root));
  }
  // An emulator needs a user namespace, even for root.
  const SandboxMode mode = sandbox_mode(
      sandbox.platform == Platform::host() ? sandbox.purpose : Sandbox::Purpose::build);
  if (mode != SandboxMode::chroot) return run_as(sandbox, mode);
  if (!sandbox.layers.empty()) throw OverlayError("the layers cannot be stacked");
  const PlainRoot root(sandbox);
  Sandbox furnished = sandbox;
  furnished.root = root.directory();
  return run_as(furnished, mode);
}

Environment build_environment() {
  return {{"PATH", kDefaultPath},
          {"HOME", "/root"},
          {"LC_ALL", "C.UTF-8"},
          {"TZ", "UTC"},
          {"PYTHONHASHSEED", "0"},
          {"PERL_HASH_SEED", "0"},
          {"SOURCE_DATE_EPOCH", std::to_string(kFileTime)}};
}

std::string run_build_step(Sandbox sandbox) {
  const Activity running("Running", name_of(sandbox.command[0]));
  const File nothing = File::open("/dev/null");
  const File log = File::in_memory();
  if (sandbox.input == STDIN_FILENO) sandbox.input = nothing.fd();
  if (sandbox.output == STDOUT_FILENO) sandbox.output = log.fd();
  sandbox.errors = log.fd();
  sandbox.env.merge(build_environment());
  const int status = run_in_sandbox(sandbox);
  std::string printed = log.read_all();
  if (status != 0) {
    throw Error(fmt::format("`{}` exited with status {}:{}", name_of(sandbox.command[0]), status,
                            last_lines(printed, 30)));
  }
  return printed;
}

}  // namespace cudaimg
