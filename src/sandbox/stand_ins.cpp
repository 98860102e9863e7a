#include "sandbox/stand_ins.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include <algorithm>
#include <array>

#include "archive/entry.h"

namespace cudaimg {
namespace {

/// The caller's own file in /proc that `path` stands for; empty if there is none.
std::string own_file(const std::string& path, bool follow) {
  struct Alias {
    std::string_view start;
    const char* name;
  };
  static constexpr std::array kAliases = {
      Alias{"/proc/self/", ""},    Alias{"/proc/thread-self/", ""}, Alias{"/proc/mounts", "mounts"},
      Alias{"/dev/fd/", "fd/"},    Alias{"/dev/stdin", "fd/0"},     Alias{"/dev/stdout", "fd/1"},
      Alias{"/dev/stderr", "fd/2"}};
  for (const auto& [start, name] : kAliases) {
    if (path.starts_with(start) && (follow || start.ends_with('/')))
      return name + path.substr(start.size());
  }
  return {};
}

bool is_own_link(const std::string& name) {
  return name == "exe" || name == "cwd" ||
         (name.starts_with("fd/") && parse_number(name.substr(3)));
}

File open_below(const std::string& directory, const std::string& name) {
  const File start = opened_if_any(open(directory.c_str(), O_PATH | O_CLOEXEC));
  open_how how{
      .flags = O_PATH | O_CLOEXEC, .mode = 0, .resolve = RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS};
  return opened_if_any(syscall(SYS_openat2, start.fd(), name.c_str(), &how, sizeof how));
}

/// The host's file to show for `path`. A build gets no other process's files, and no directory,
/// from which `..` would lead out.
File find_on_host(const std::string& path, const std::string& own, const WaitingCall& call,
                  bool build) {
  const int flags = O_PATH | O_CLOEXEC | (call.follows_links() ? 0 : O_NOFOLLOW);
  if (is_own_link(own) || (!own.empty() && !build))
    return opened_if_any(open(call.in_proc(own).c_str(), flags));
  if (!build && (path.starts_with("/proc/") || path.starts_with("/sys/")))
    return opened_if_any(open(path.c_str(), flags));
  File file;
  if (!own.empty()) {
    file = open_below(call.in_proc(""), own);
  } else if (path.starts_with("/proc/") && path.find_first_of("0123456789") != 6) {
    file = open_below("/proc", path.substr(6));
  }
  struct stat status {};
  const bool shown = file.fd() >= 0 && fstat(file.fd(), &status) == 0 && S_ISREG(status.st_mode) &&
                     (status.st_mode & S_IROTH) != 0;
  return shown ? std::move(file) : File();
}

void reopen(const File& file, const WaitingCall& call, bool writable) {
  const int flags = static_cast<int>(call.payload()) & ~(O_CREAT | O_EXCL | O_NOFOLLOW | O_PATH);
  if (!writable && (flags & O_ACCMODE) != O_RDONLY) return call.finish(-EACCES);
  // Waiting for a named pipe's other end would hold up every other call.
  const File opened =
      opened_if_any(open(path_of(file).c_str(), flags | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  if (opened.fd() < 0) return call.finish(-errno);
  fcntl(opened.fd(), F_SETFL, flags);
  call.finish_open(opened);
}

/// Returns false unless the call opens a secret, by whatever name.
bool open_secret(const Sandbox& sandbox, const WaitingCall& call) {
  if (call.kind() != CallKind::open || std::ranges::none_of(sandbox.binds, &Bind::secret))
    return false;
  const File file = call.open_subject();
  const auto secret = std::ranges::find_if(sandbox.binds, [&](const Bind& bind) {
    std::error_code missing;
    return bind.secret &&
           fs::equivalent(path_of(file), sandbox.root / clean_path(bind.target), missing);
  });
  if (secret == sandbox.binds.end()) return false;
  reopen(File::in_memory(secret->content), call, false);
  return true;
}

void report_host_name(const WaitingCall& call) {
  utsname names{};
  uname(&names);
  std::strncpy(names.nodename, kBuildHost.data(), sizeof names.nodename - 1);
  call.finish(0, {reinterpret_cast<const char*>(&names), sizeof names});
}

}  // namespace

void watch_stand_ins(const Sandbox& sandbox, CallFilter& filter) {
  using enum CallKind;
  filter.watch({open, readlink, access, chmod, stat, statx});
  if (sandbox.purpose != Sandbox::Purpose::build) return;
  filter.watch({uname});
  if (sandbox.network) return;
  for (const int family : {AF_INET, AF_INET6}) filter.refuse_sockets(family, ENETUNREACH);
}

bool answer_as_stand_in(const Sandbox& sandbox, const WaitingCall& call) {
  if (call.kind() == CallKind::uname) {
    report_host_name(call);
    return true;
  }
  if (open_secret(sandbox, call)) return true;
  std::string path = call.path();
  if (!path.starts_with("/proc/") && !path.starts_with("/dev/") && !path.starts_with("/sys/"))
    return false;
  path = fs::path(path).lexically_normal();
  const std::string own = own_file(path, call.follows_links());
  const File file = find_on_host(path, own, call, sandbox.purpose == Sandbox::Purpose::build);
  if (file.fd() < 0) return false;
  if (call.kind() == CallKind::open) {
    reopen(file, call, !own.empty());
  } else if (call.kind() == CallKind::stat || call.kind() == CallKind::statx) {
    call.finish_stat(file, {});
  } else if (call.kind() == CallKind::access) {
    call.finish(0);
  } else if (call.kind() == CallKind::readlink && is_own_link(own)) {
    const std::string target = call.link_target(own).substr(0, call.payload(1));
    call.finish(static_cast<long>(target.size()), target);
  } else if (call.kind() == CallKind::chmod && is_own_link(own)) {
    // This is how glibc changes a mode without following a link.
    call.finish(chmod(path_of(file).c_str(), call.payload()) == 0 ? 0 : -errno);
  } else {
    return false;
  }
  return true;
}

}  // namespace cudaimg
