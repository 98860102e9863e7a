#include "sandbox/child.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mount.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>

#include "sandbox/virtual_owners.h"

namespace cudaimg {
namespace {

/// "/a", "/a/b" for "/a/b/c".
Strings parents_of(const std::string& path) {
  Strings parents;
  for (size_t end = path.find('/', 1); end != std::string::npos; end = path.find('/', end + 1)) {
    parents.push_back(path.substr(0, end));
  }
  return parents;
}

/// The places where exec should look for `name`.
Strings candidates(const std::string& name, const Environment& env) {
  if (name.find('/') != std::string::npos) return {name};
  Strings paths = split(env.contains("PATH") ? env.at("PATH") : kDefaultPath, ":");
  for (std::string& path : paths) path += "/" + name;
  return paths;
}

/// Mount options must fit in a page, so the layers get short names.
std::string prepare_overlay(const Sandbox& sandbox, bool user_namespace) {
  Strings names;
  for (const fs::path& layer : sandbox.layers) {
    names.insert(names.begin(), std::to_string(names.size()));
    fs::create_directory_symlink(layer, sandbox.root / names.front());
  }
  for (const char* name : {"upper", "work", "merged"}) fs::create_directory(sandbox.root / name);
  fs::permissions(sandbox.root / "upper", fs::perms(0755));
  return fmt::format("lowerdir={},upperdir=upper,workdir=work{}", join(names, ":"),
                     user_namespace ? ",userxattr" : "");
}

volatile sig_atomic_t command_pid = 0;

/// Process 1: passes on a request to terminate, reaps orphans, and ends with the command.
[[noreturn]] void supervise(pid_t command) {
  command_pid = command;
  signal(SIGTERM, [](int number) { kill(command_pid, number); });
  syscall(SYS_close_range, 0, ~0U, 0);
  int status = 0;
  while (TEMP_FAILURE_RETRY(wait(&status)) != command) {
  }
  _exit(exit_status(status));
}

}  // namespace

SandboxChild::SandboxChild(const Sandbox& sandbox, bool user_namespace, int socket)
    : sandbox_(sandbox),
      user_namespace_(user_namespace),
      socket_(socket),
      uid_map_(fmt::format("{} {} 1", sandbox.user.uid, geteuid())),
      gid_map_(fmt::format("{} {} 1", sandbox.user.gid, getegid())),
      workdir_parents_(parents_of(sandbox.workdir + "/")),
      programs_(candidates(sandbox.command.at(0), sandbox.env)),
      assignments_(to_assignments(sandbox.env)),
      argv_(c_array(sandbox.command)),
      envp_(c_array(assignments_)) {
  if (!sandbox.layers.empty()) overlay_options_ = prepare_overlay(sandbox, user_namespace);
  if (sandbox.owners != nullptr) filter_ = VirtualOwners::filter();
  std::vector<Bind> binds;
  for (const std::string name : {"null", "zero", "full", "random", "urandom", "tty"}) {
    if (fs::exists("/dev/" + name)) binds.push_back({"/dev/" + name, "/dev/" + name, true});
  }
  binds.insert(binds.end(), sandbox.binds.begin(), sandbox.binds.end());
  for (const Bind& bind : binds) {
    mounts_.push_back({bind.source.empty() ? fs::path() : fs::absolute(bind.source), bind.target,
                       parents_of(bind.target), fs::is_directory(bind.source), bind.writable, -1,
                       bind.content});
  }
}

void SandboxChild::send(const ChildMessage& message, int fd) const {
  iovec data{const_cast<ChildMessage*>(&message), sizeof message};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof fd)> control{};
  msghdr header{};
  header.msg_iov = &data;
  header.msg_iovlen = 1;
  if (fd >= 0) {
    header.msg_control = control.data();
    header.msg_controllen = control.size();
    cmsghdr* rights = CMSG_FIRSTHDR(&header);
    rights->cmsg_len = CMSG_LEN(sizeof fd);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(rights), &fd, sizeof fd);
  }
  sendmsg(socket_, &header, MSG_NOSIGNAL);
}

void SandboxChild::require(bool ok, const char* action, const char* subject,
                           ChildMessage::Stage stage) const {
  if (ok) return;
  ChildMessage message{.stage = stage, .error = errno};
  fmt::format_to_n(message.action.data(), message.action.size() - 1, "{}{}", action, subject);
  send(message, -1);
  _exit(127);
}

void SandboxChild::write_to(const char* path, const std::string& text) const {
  const int fd = open(path, O_WRONLY | O_CLOEXEC);
  require(fd >= 0 && write(fd, text.data(), text.size()) >= 0, "write ", path);
  close(fd);
}

/// Leaves the working directory at the new root.
void SandboxChild::mount_root() const {
  require(mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0, "make mounts private");
  const char* root = sandbox_.root.c_str();
  if (overlay_options_.empty()) {
    require(mount(root, root, nullptr, MS_BIND, nullptr) == 0 && chdir(root) == 0, "mount ", root);
    return;
  }
  require(chdir(root) == 0 &&
              mount("overlay", "merged", "overlay", 0, overlay_options_.c_str()) == 0 &&
              chdir("merged") == 0,
          "mount an overlay", "", ChildMessage::Stage::overlay);
}

void SandboxChild::mount_system() const {
  const auto mount_new = [&](const char* type, const char* target, const char* options) {
    mkdir(target, 0755);
    require(mount(type, target, type, MS_NOSUID, options) == 0, "mount ", target);
  };
  mount_new("proc", "/proc", nullptr);
  mount_new("tmpfs", "/dev", "mode=755");
  mount_new("tmpfs", "/dev/shm", "mode=1777");
  mount_new("devpts", "/dev/pts", "newinstance,ptmxmode=666");
  require(symlink("pts/ptmx", "/dev/ptmx") == 0 && symlink("/proc/self/fd", "/dev/fd") == 0 &&
              symlink("fd/0", "/dev/stdin") == 0 && symlink("fd/1", "/dev/stdout") == 0 &&
              symlink("fd/2", "/dev/stderr") == 0,
          "fill /dev");
}

void SandboxChild::make_read_only(const char* path) const {
  // A user namespace may not drop the flags that a mount came with.
  struct statvfs status {};
  require(statvfs(path, &status) == 0, "examine ", path);
  const unsigned long kept = status.f_flag & (ST_NOSUID | ST_NODEV | ST_NOEXEC);
  require(mount(nullptr, path, nullptr, MS_REMOUNT | MS_BIND | MS_RDONLY | kept, nullptr) == 0,
          "protect ", path);
}

void SandboxChild::mount_binds() const {
  for (const Mount& bind : mounts_) {
    const char* target = bind.target.c_str();
    for (const std::string& parent : bind.parents) mkdir(parent.c_str(), 0755);
    if (bind.directory) {
      mkdir(target, 0755);
    } else {
      close(open(target, O_CREAT | O_RDONLY | O_CLOEXEC, 0644));
    }
    constexpr const char* kMade = "/dev/.made";
    const int fd =
        bind.source.empty() ? open(kMade, O_CREAT | O_WRONLY | O_CLOEXEC, 0400) : bind.source_fd;
    require(!bind.source.empty() || write(fd, bind.content.data(), bind.content.size()) >= 0,
            "write ", target);
    std::array<char, 32> source{};
    fmt::format_to_n(source.data(), source.size() - 1, "/proc/self/fd/{}", fd);
    require(mount(source.data(), target, nullptr, MS_BIND | MS_REC, nullptr) == 0, "mount ",
            target);
    if (bind.source.empty()) {
      close(fd);
      unlink(kMade);
    } else if (!bind.writable) {
      make_read_only(target);
    }
  }
}

void SandboxChild::enter_root() {
  for (Mount& bind : mounts_) {
    if (bind.source.empty()) continue;
    bind.source_fd = open(bind.source.c_str(), O_PATH | O_CLOEXEC);
    require(bind.source_fd >= 0, "open ", bind.source.c_str());
  }
  const int host_root = open("/", O_PATH | O_CLOEXEC);
  mount_root();
  const int new_root = open(".", O_PATH | O_CLOEXEC);
  // Mount from inside a chroot, where the image's links cannot lead to the host's files.
  require(chroot(".") == 0, "change the root");
  mount_system();
  mount_binds();
  for (const std::string& directory : workdir_parents_) mkdir(directory.c_str(), 0755);
  if (sandbox_.read_only) make_read_only("/");
  require(fchdir(host_root) == 0 && chroot(".") == 0 && fchdir(new_root) == 0 &&
              syscall(SYS_pivot_root, ".", ".") == 0 && umount2(".", MNT_DETACH) == 0 &&
              chdir("/") == 0,
          "leave the host's file system");
}

void SandboxChild::exec() const {
  require(dup2(sandbox_.input, STDIN_FILENO) >= 0 && dup2(sandbox_.output, STDOUT_FILENO) >= 0 &&
              dup2(sandbox_.errors, STDERR_FILENO) >= 0,
          "redirect the standard streams");
  syscall(SYS_close_range, 3, ~0U, CLOSE_RANGE_CLOEXEC);
  if (!user_namespace_) {
    // glibc's wrappers would wait for the parent's threads.
    require(syscall(SYS_setgroups, sandbox_.groups.size(), sandbox_.groups.data()) == 0 &&
                syscall(SYS_setgid, sandbox_.user.gid) == 0 &&
                syscall(SYS_setuid, sandbox_.user.uid) == 0,
            "become the image's user");
  }
  if (!filter_.empty()) {
    const sock_fprog program{static_cast<unsigned short>(filter_.size() / sizeof(sock_filter)),
                             reinterpret_cast<sock_filter*>(const_cast<char*>(filter_.data()))};
    const auto listener = static_cast<int>(
        syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_SPEC_ALLOW, &program));
    require(listener >= 0, "install a seccomp filter");
    send({}, listener);
  }
  require(chdir(sandbox_.workdir.c_str()) == 0, "enter ", sandbox_.workdir.c_str(),
          ChildMessage::Stage::exec);
  int error = ENOENT;
  for (const std::string& program : programs_) {
    // A sandbox that starts while this program is being unpacked briefly holds it open for writing.
    for (int attempt = 0; attempt < 500; ++attempt) {
      execve(program.c_str(), argv_.data(), envp_.data());
      if (errno != ETXTBSY) break;
      usleep(10'000);
    }
    if (errno != ENOENT && errno != ENOTDIR) error = errno;
  }
  errno = error;
  require(false, "run ", argv_[0], ChildMessage::Stage::exec);
  _exit(127);
}

void SandboxChild::begin() const {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE}) signal(number, SIG_DFL);
  umask(022);
  if (!user_namespace_ || sandbox_.overlay != nullptr) return;
  write_to("/proc/self/setgroups", "deny");
  write_to("/proc/self/uid_map", uid_map_);
  write_to("/proc/self/gid_map", gid_map_);
}

void SandboxChild::hold_root() const {
  begin();
  mount_root();
  send({}, open(".", O_PATH));
  for (;;) pause();
}

void SandboxChild::run() {
  begin();
  enter_root();
  if (sandbox_.purpose == Sandbox::Purpose::build) {
    require(sethostname("localhost", 9) == 0 && setsid() >= 0, "leave the host's session");
    personality(ADDR_NO_RANDOMIZE);  // Some programs order their output by address.
  }
  // This process keeps a copy of cudaimg's memory and environment, which the command must not read.
  prctl(PR_SET_DUMPABLE, 0);
  const auto command = static_cast<pid_t>(syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0));
  require(command >= 0, "start a process");
  if (command == 0) exec();
  supervise(command);
}

}  // namespace cudaimg
