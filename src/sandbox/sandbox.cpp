#include "sandbox/sandbox.h"

#include <fmt/core.h>
#include <poll.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>
#include <system_error>

#include "base/activity.h"
#include "base/tasks.h"
#include "sandbox/child.h"
#include "sandbox/virtual_owners.h"

namespace cudaimg {
namespace {

[[noreturn]] void throw_failure(ChildMessage::Stage stage, std::string_view action, int error) {
  const std::string message =
      fmt::format("cannot {}: {}", action, std::generic_category().message(error));
  if (stage == ChildMessage::Stage::overlay) throw OverlayError(message);
  if (stage == ChildMessage::Stage::exec) throw CommandNotStarted(message);
  const bool denied = error == EPERM || error == EACCES || error == ENOSPC;
  throw Error("the sandbox " + message,
              denied ? "allow user namespaces: on Ubuntu, `sudo sysctl "
                       "kernel.apparmor_restrict_unprivileged_userns=0`; in Docker, --privileged"
                     : "");
}

/// Process 1 of a sandbox. Killing it ends every process inside.
class Init {
 public:
  explicit Init(pid_t pid) : pid_(pid) {}
  Init(const Init&) = delete;
  Init& operator=(const Init&) = delete;
  ~Init() {
    if (pid_ == 0) return;
    signal(SIGKILL);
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
};

/// Throws the failure that the child reported, or returns the file that it sent.
File receive_message(const File& socket, bool wait) {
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
  if (message.stage != ChildMessage::Stage::listening) {
    throw_failure(message.stage, message.action.data(), message.error);
  }
  int listener = -1;
  if (const cmsghdr* rights = CMSG_FIRSTHDR(&header)) {
    std::memcpy(&listener, CMSG_DATA(rights), sizeof listener);
  }
  return {listener, "the sandbox's answer"};
}

/// Answers the sandbox's system calls until it ends, or the work is cancelled.
void attend(pid_t init, const File& listener, VirtualOwners* owners) {
  const File process(static_cast<int>(syscall(SYS_pidfd_open, init, 0)), "the sandbox's process");
  std::array events = {pollfd{process.fd(), POLLIN, 0}, pollfd{listener.fd(), POLLIN, 0}};
  while (events[0].revents == 0) {
    poll(events.data(), events.size(), 100);
    throw_if_cancelled();
    if ((events[1].revents & POLLIN) != 0) {
      owners->answer(listener);
    } else if (events[1].revents != 0) {
      events[1].fd = -1;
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

/// Like fork. The child is in new `namespaces`.
pid_t start_child(long namespaces) {
  const auto pid = static_cast<pid_t>(syscall(SYS_clone, SIGCHLD | namespaces, 0, 0, 0, 0));
  if (pid < 0) throw_failure(ChildMessage::Stage::setup, "create namespaces", errno);
  return pid;
}

/// The same, from within the overlay's namespaces. A process with threads cannot enter those, so a
/// go-between does, and starts the child as its own sibling.
pid_t start_child_within(const Overlay& overlay, long namespaces) {
  const File answer = File::in_memory();
  const pid_t go_between = start_child(0);
  if (go_between == 0) {
    const auto pid = overlay.enter()
                         ? static_cast<pid_t>(
                               syscall(SYS_clone, SIGCHLD | CLONE_PARENT | namespaces, 0, 0, 0, 0))
                         : -1;
    if (pid == 0) return 0;
    _exit(pid > 0 && write(answer.fd(), &pid, sizeof pid) > 0 ? 0 : errno);
  }
  if (const int error = Init(go_between).wait(); error != 0)
    throw_failure(ChildMessage::Stage::setup, "create namespaces", error);
  return load<pid_t>(answer.read_all(), 0);
}

}  // namespace

Overlay::Overlay(const std::vector<fs::path>& layers, const fs::path& scratch)
    : mount_point_(scratch / "merged") {
  if (layers.empty()) throw OverlayError("the layers cannot be stacked");
  auto [socket, child_socket] = make_sockets();
  const Sandbox sandbox{.root = scratch, .layers = layers, .command = {""}};
  const SandboxChild child(sandbox, true, child_socket.fd());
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

int run_in_sandbox(const Sandbox& sandbox) {
  const bool build = sandbox.purpose == Sandbox::Purpose::build;
  const bool user_namespace = build || geteuid() != 0;
  auto [socket, child_socket] = make_sockets();
  SandboxChild child(sandbox, user_namespace, child_socket.fd());

  const long namespaces = CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWIPC | (build ? CLONE_NEWUTS : 0) |
                          (build && !sandbox.network ? CLONE_NEWNET : 0);
  const pid_t pid = sandbox.overlay != nullptr
                        ? start_child_within(*sandbox.overlay, namespaces)
                        : start_child(namespaces | (user_namespace ? CLONE_NEWUSER : 0));
  if (pid == 0) child.run();
  Init init(pid);
  child_socket = {};

  if (build) {
    const File listener = sandbox.owners == nullptr ? File() : receive_message(socket, true);
    if (listener.fd() >= 0) VirtualOwners::prepare(listener);
    attend(pid, listener, sandbox.owners);
  }
  // Ctrl-C reaches the user's program from the terminal, and what it means is up to that program.
  const auto on_interrupt = build ? SIG_DFL : std::signal(SIGINT, SIG_IGN);
  const int status = init.wait();
  if (!build) std::signal(SIGINT, on_interrupt);
  receive_message(socket, false);
  return status;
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
