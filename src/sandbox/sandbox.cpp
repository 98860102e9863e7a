#include "sandbox/sandbox.h"

#include <fmt/core.h>
#include <poll.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>
#include <system_error>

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

/// Throws the failure that the child reported, or returns the seccomp listener that it sent.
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
  return {listener, "the seccomp listener"};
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

}  // namespace

int run_in_sandbox(const Sandbox& sandbox) {
  const bool build = sandbox.purpose == Sandbox::Purpose::build;
  const bool user_namespace = build || geteuid() != 0;
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw_errno("create", "a socket");
  }
  const File socket(ends[0], "a socket");
  File child_socket(ends[1], "a socket");
  SandboxChild child(sandbox, user_namespace, child_socket.fd());

  const long flags = SIGCHLD | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWIPC |
                     (user_namespace ? CLONE_NEWUSER : 0) |
                     (build ? CLONE_NEWNET | CLONE_NEWUTS : 0);
  const auto pid = static_cast<pid_t>(syscall(SYS_clone, flags, 0, 0, 0, 0));
  if (pid == 0) child.run();
  if (pid < 0) throw_failure(ChildMessage::Stage::setup, "create namespaces", errno);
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

std::string run_build_step(Sandbox sandbox) {
  const File nothing = File::open("/dev/null");
  const File log = File::in_memory();
  if (sandbox.input == STDIN_FILENO) sandbox.input = nothing.fd();
  if (sandbox.output == STDOUT_FILENO) sandbox.output = log.fd();
  sandbox.errors = log.fd();
  sandbox.env.merge(Environment{{"PATH", kDefaultPath},
                                {"HOME", "/root"},
                                {"LC_ALL", "C.UTF-8"},
                                {"TZ", "UTC"},
                                {"PYTHONHASHSEED", "0"},
                                {"PERL_HASH_SEED", "0"},
                                {"SOURCE_DATE_EPOCH", std::to_string(kFileTime)}});
  const int status = run_in_sandbox(sandbox);
  std::string printed = log.read_all();
  if (status != 0) {
    throw Error(fmt::format("`{}` exited with status {}:{}", name_of(sandbox.command[0]), status,
                            last_lines(printed, 30)));
  }
  return printed;
}

}  // namespace cudaimg
