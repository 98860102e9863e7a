#include "sandbox/child.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/capability.h>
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
#include <cstdio>

#include "sandbox/stand_ins.h"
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

std::string filter_for(const Sandbox& sandbox, SandboxMode mode) {
  if (sandbox.owners == nullptr && mode != SandboxMode::chroot) return {};
  CallFilter filter;
  if (sandbox.owners != nullptr) VirtualOwners::watch(filter);
  if (mode == SandboxMode::chroot) watch_stand_ins(sandbox, filter);
  return filter.program();
}

/// Leaves root its power over the files that it can reach, and not that to reach others.
bool drop_capabilities() {
  uint32_t kept = 0;
  for (const int capability : {CAP_CHOWN, CAP_DAC_OVERRIDE, CAP_FOWNER, CAP_FSETID, CAP_SETFCAP,
                               CAP_SETGID, CAP_SETUID, CAP_NET_BIND_SERVICE})
    kept |= 1U << capability;
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, 2> sets{};
  if (syscall(SYS_capget, &header, sets.data()) != 0) return false;
  kept &= sets[0].permitted;
  sets = {{{kept, kept, 0}, {}}};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         syscall(SYS_capset, &header, sets.data()) == 0;
}

/// Does what the kernel does when process 1 ends. Each killed child's children come to this
/// process, and go in the next round.
[[noreturn]] void end_descendants(int status) {
  for (;;) {
    std::array<char, 4096> list{};
    const int fd = open("/proc/thread-self/children", O_RDONLY);
    if (read(fd, list.data(), list.size() - 1) <= 0) _exit(status);
    close(fd);
    pid_t child = 0;
    for (const char digit : std::string_view(list.data())) {
      if (digit == ' ') kill(child, SIGKILL);
      child = digit == ' ' ? 0 : child * 10 + (digit - '0');
    }
    wait(nullptr);
  }
}

volatile sig_atomic_t command_pid = 0;

/// Process 1: passes on a request to terminate, reaps orphans, and returns the command's status.
int supervise(pid_t command, unsigned time_limit) {
  command_pid = command;
  signal(SIGTERM, [](int number) { kill(command_pid, number); });
  signal(SIGALRM, [](int) { kill(command_pid, SIGKILL); });
  alarm(time_limit);
  syscall(SYS_close_range, 0, ~0U, 0);
  int status = 0;
  while (TEMP_FAILURE_RETRY(wait(&status)) != command) {
  }
  return exit_status(status);
}

}  // namespace

SandboxChild::SandboxChild(const Sandbox& sandbox, SandboxMode mode, int socket)
    : sandbox_(sandbox),
      mode_(mode),
      socket_(socket),
      emulation_(mode == SandboxMode::user_namespaces ? Emulation::find(sandbox.platform)
                                                      : std::nullopt),
      uid_map_(fmt::format("{} {} 1", sandbox.user.uid, geteuid())),
      gid_map_(fmt::format("{} {} 1", sandbox.user.gid, getegid())),
      filter_(filter_for(sandbox, mode)),
      workdir_parents_(parents_of(sandbox.workdir + "/")),
      programs_(candidates(sandbox.command.at(0), sandbox.env)),
      assignments_(to_assignments(sandbox.env)),
      argv_(c_array(sandbox.command)),
      envp_(c_array(assignments_)) {
  if (!sandbox.layers.empty())
    overlay_options_ = prepare_overlay(sandbox, mode == SandboxMode::user_namespaces);
  std::vector<Bind> binds = binds_with_devices(sandbox);
  if (emulation_) binds.push_back({emulation_->emulator, Emulation::kPlace});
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
  std::snprintf(message.action.data(), message.action.size(), "%s%s", action, subject);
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
  for (const auto& [link, target] : kDeviceLinks) require(symlink(target, link) == 0, "fill /dev");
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
    std::snprintf(source.data(), source.size(), "/proc/self/fd/%d", fd);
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

/// If this fails, the command is left to the host's own rules.
void SandboxChild::register_emulator() const {
  if (!emulation_ || mount("binfmt_misc", Emulation::kTable, "binfmt_misc", 0, nullptr) != 0)
    return;
  const int table = open(Emulation::kTable, O_PATH | O_CLOEXEC);
  const int fd = openat(table, "register", O_WRONLY | O_CLOEXEC);
  std::ignore = write(fd, emulation_->rule.data(), emulation_->rule.size());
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
  register_emulator();
  for (const std::string& directory : workdir_parents_) mkdir(directory.c_str(), 0755);
  if (sandbox_.read_only) make_read_only("/");
  require(fchdir(host_root) == 0 && chroot(".") == 0 && fchdir(new_root) == 0 &&
              syscall(SYS_pivot_root, ".", ".") == 0 && umount2(".", MNT_DETACH) == 0 &&
              chdir("/") == 0,
          "leave the host's file system");
}

void SandboxChild::enter_plain_root() const {
  require(chdir(sandbox_.root.c_str()) == 0 && chroot(".") == 0 && drop_capabilities(),
          "change the root");
}

void SandboxChild::exec() const {
  if (mode_ == SandboxMode::chroot) enter_plain_root();
  require(dup2(sandbox_.input, STDIN_FILENO) >= 0 && dup2(sandbox_.output, STDOUT_FILENO) >= 0 &&
              dup2(sandbox_.errors, STDERR_FILENO) >= 0,
          "redirect the standard streams");
  syscall(SYS_close_range, 3, ~0U, CLOSE_RANGE_CLOEXEC);
  if (mode_ != SandboxMode::user_namespaces) {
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
  if (mode_ == SandboxMode::chroot)
    signal(kStop, [](int number) { end_descendants(128 + number); });
  prctl(PR_SET_PDEATHSIG, mode_ == SandboxMode::chroot ? kStop : SIGKILL);
  if (parent_.has_ended()) _exit(127);
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE}) signal(number, SIG_DFL);
  umask(022);
  if (mode_ != SandboxMode::user_namespaces || sandbox_.overlay != nullptr) return;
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

void SandboxChild::probe() const {
  begin();
  require(mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0 &&
              mount("proc", "/proc", "proc", MS_NOSUID, nullptr) == 0,
          "mount /proc");
  _exit(0);
}

void SandboxChild::run() {
  const bool plain = mode_ == SandboxMode::chroot;
  begin();
  if (plain) {
    prctl(PR_SET_CHILD_SUBREAPER, 1);
  } else {
    enter_root();
  }
  if (sandbox_.purpose == Sandbox::Purpose::build) {
    require((plain || sethostname(kBuildHost.data(), kBuildHost.size()) == 0) && setsid() >= 0,
            "leave the host's session");
    personality(ADDR_NO_RANDOMIZE);  // Some programs order their output by address.
  }
  // This process keeps a copy of cudaimg's memory and environment, which the command must not read.
  prctl(PR_SET_DUMPABLE, 0);
  const auto command = static_cast<pid_t>(syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0));
  require(command >= 0, "start a process");
  if (command == 0) exec();
  if (!plain) _exit(supervise(command, sandbox_.time_limit));
  // The terminal's signals are for the command. Process 1 of a namespace never gets them.
  for (const int number : {SIGINT, SIGHUP, SIGQUIT}) signal(number, SIG_IGN);
  end_descendants(supervise(command, sandbox_.time_limit));
}

}  // namespace cudaimg
