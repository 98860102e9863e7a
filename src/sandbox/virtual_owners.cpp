#include "sandbox/virtual_owners.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/openat2.h>
#include <linux/seccomp.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>

#include "archive/owner_mark.h"
#include "base/handle.h"

namespace cudaimg {
namespace {

constexpr int kNone = -1;

/// Which argument of a system call holds what.
struct Signature {
  enum class Kind { chown, stat, statx, setxattr };
  int number;
  Kind kind;
  int fd;
  int path;
  int flags;
  int payload;  ///< The uid, which the gid follows; or the buffer; or the attribute's name.
  int implied_flags;
};

using Kind = Signature::Kind;
constexpr std::array kWatched = {
    Signature{SYS_chown, Kind::chown, kNone, 0, kNone, 1, 0},
    Signature{SYS_lchown, Kind::chown, kNone, 0, kNone, 1, AT_SYMLINK_NOFOLLOW},
    Signature{SYS_fchown, Kind::chown, 0, kNone, kNone, 1, AT_EMPTY_PATH},
    Signature{SYS_fchownat, Kind::chown, 0, 1, 4, 2, 0},
    Signature{SYS_stat, Kind::stat, kNone, 0, kNone, 1, 0},
    Signature{SYS_lstat, Kind::stat, kNone, 0, kNone, 1, AT_SYMLINK_NOFOLLOW},
    Signature{SYS_fstat, Kind::stat, 0, kNone, kNone, 1, AT_EMPTY_PATH},
    Signature{SYS_newfstatat, Kind::stat, 0, 1, 3, 2, 0},
    Signature{SYS_statx, Kind::statx, 0, 1, 2, 4, 0},
    Signature{SYS_setxattr, Kind::setxattr, kNone, 0, kNone, 1, 0},
    Signature{SYS_lsetxattr, Kind::setxattr, kNone, 0, kNone, 1, 0},
    Signature{SYS_fsetxattr, Kind::setxattr, 0, kNone, kNone, 1, 0},
};

/// Flushing a scratch tree to disk is wasted time, and there are no other ids to change to.
constexpr std::array kIgnored = {SYS_fsync,           SYS_fdatasync, SYS_sync,      SYS_syncfs,
                                 SYS_sync_file_range, SYS_setuid,    SYS_setgid,    SYS_setreuid,
                                 SYS_setregid,        SYS_setresuid, SYS_setresgid, SYS_setgroups};

fs::path path_of(const File& file) {
  return fmt::format("/proc/self/fd/{}", file.fd());
}

File adopt(long fd) {
  return fd < 0 ? File() : File(static_cast<int>(fd), {});
}

}  // namespace

/// A system call that a sandboxed process is waiting in.
class VirtualOwners::Call {
 public:
  explicit Call(const seccomp_notif& request)
      : request_(request),
        signature_(*std::ranges::find(kWatched, request.data.nr, &Signature::number)) {}

  Kind kind() const { return signature_.kind; }
  uint64_t payload(int offset = 0) const { return argument(signature_.payload + offset); }

  bool sets_mark() const { return read_string(payload()) == kOwnerMark; }

  /// Opens the file that the call names. On failure the result has no descriptor, and errno is set.
  File open_subject() const {
    const int flags = signature_.implied_flags | static_cast<int>(argument(signature_.flags));
    const int fd = signature_.fd == kNone ? AT_FDCWD : static_cast<int>(argument(signature_.fd));
    const std::string start = fd == AT_FDCWD ? in_proc("cwd") : in_proc(fmt::format("fd/{}", fd));
    std::string path = read_string(argument(signature_.path));
    if (path.empty() && (flags & AT_EMPTY_PATH) != 0) return open_path(start);

    const bool follow = (flags & AT_SYMLINK_NOFOLLOW) == 0;
    constexpr std::string_view kOwnFd = "/proc/self/fd/";
    if (follow && path.starts_with(kOwnFd) &&
        path.find_first_not_of("0123456789", kOwnFd.size()) == std::string::npos) {
      return open_path(in_proc("fd/" + path.substr(kOwnFd.size())));
    }
    if (!path.empty() && !path.starts_with('/')) {
      std::error_code closed;
      path = fs::read_symlink(start, closed) / path;
    }
    const File root = open_path(in_proc("root"));
    open_how how{};
    how.flags = O_PATH | O_CLOEXEC | (follow ? 0 : O_NOFOLLOW);
    how.resolve = RESOLVE_IN_ROOT;
    long opened = -1;
    do {  // EAGAIN: a rename anywhere on the host raced with a `..` in the path.
      opened = syscall(SYS_openat2, root.fd(), path.c_str(), &how, sizeof how);
    } while (opened < 0 && errno == EAGAIN);
    return adopt(opened);
  }

  template <typename Result>
  bool deliver(Result& result) const {
    const iovec local{&result, sizeof result};
    const iovec remote = region(payload(), sizeof result);
    return process_vm_writev(pid(), &local, 1, &remote, 1, 0) == sizeof result;
  }

 private:
  static File open_path(const std::string& path) {
    return adopt(open(path.c_str(), O_PATH | O_CLOEXEC));
  }
  static iovec region(uint64_t address, size_t size) {
    return {std::bit_cast<void*>(address), size};
  }

  pid_t pid() const { return static_cast<pid_t>(request_.pid); }
  uint64_t argument(int index) const { return index == kNone ? 0 : request_.data.args[index]; }
  std::string in_proc(std::string_view name) const {
    return fmt::format("/proc/{}/{}", pid(), name);
  }

  std::string read_string(uint64_t address) const {
    if (address == 0) return {};
    std::array<char, PATH_MAX + 1> text{};
    const iovec local{text.data(), PATH_MAX};
    const iovec remote = region(address, PATH_MAX);  // The read stops at an unmapped page.
    process_vm_readv(pid(), &local, 1, &remote, 1, 0);
    return text.data();
  }

  const seccomp_notif& request_;
  const Signature& signature_;
};

std::string VirtualOwners::filter() {
  const Handle<void, seccomp_release> rules(seccomp_init(SCMP_ACT_ALLOW));
  // 32-bit programs run unwatched.
  bool ok = rules && seccomp_attr_set(rules.get(), SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ALLOW) == 0;
  for (const Signature& call : kWatched) {
    ok = ok && seccomp_rule_add(rules.get(), SCMP_ACT_NOTIFY, call.number, 0) == 0;
  }
  for (const int number : kIgnored) {
    ok = ok && seccomp_rule_add(rules.get(), SCMP_ACT_ERRNO(0), number, 0) == 0;
  }
  const File program = File::in_memory();
  if (!ok || seccomp_export_bpf(rules.get(), program.fd()) != 0) {
    throw Error("this kernel cannot pass system calls to a supervisor", "use Linux 5.6 or newer");
  }
  return program.read_all();
}

void VirtualOwners::prepare(const File& listener) {
  // SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP makes each round trip much shorter, from Linux 6.6 on.
  ioctl(listener.fd(), SECCOMP_IOW(4, __u64), 1UL);
}

void VirtualOwners::answer(const File& listener) {
  seccomp_notif request{};
  if (ioctl(listener.fd(), SECCOMP_IOCTL_NOTIF_RECV, &request) != 0) return;  // The caller is gone.
  const Call call(request);
  seccomp_notif_resp response{.id = request.id, .val = 0, .error = 0, .flags = 0};
  if (call.kind() == Kind::chown) {
    response.error = -change_owner(call);
  } else if (call.kind() == Kind::setxattr) {
    // A program that copies a file's attributes must not copy its owner by that.
    if (!call.sets_mark()) response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
  } else if (!report_status(call)) {
    response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
  }
  ioctl(listener.fd(), SECCOMP_IOCTL_NOTIF_SEND, &response);
}

void VirtualOwners::assign(const fs::path& path, Owner owner) {
  struct stat status {};
  if (lstat(path.c_str(), &status) != 0) return;
  any_given_away_ = true;
  if (owner_of(path, status) != owner)
    set_owner(File(open(path.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC), path), status, owner);
}

Owner VirtualOwners::owner_of(const fs::path& path, const struct stat& status) const {
  if (!any_given_away_) return {};
  if (const auto found = records_.find({status.st_dev, status.st_ino}); found != records_.end())
    return found->second.owner;
  return S_ISLNK(status.st_mode) ? Owner{} : marked_owner(path).value_or(Owner{});
}

void VirtualOwners::set_owner(File file, const struct stat& status, Owner owner) {
  any_given_away_ = true;
  records_.erase({status.st_dev, status.st_ino});
  if (S_ISLNK(status.st_mode) || !mark_owner(path_of(file), owner))
    records_[{status.st_dev, status.st_ino}] = {owner, std::move(file)};
}

/// Returns the call's errno.
int VirtualOwners::change_owner(const Call& call) {
  File file = call.open_subject();
  struct stat status {};
  if (file.fd() < 0 || fstat(file.fd(), &status) != 0) return errno;
  const Owner before = owner_of(path_of(file), status);
  Owner owner = before;
  if (const auto uid = static_cast<uint32_t>(call.payload(0)); uid != UINT32_MAX) owner.uid = uid;
  if (const auto gid = static_cast<uint32_t>(call.payload(1)); gid != UINT32_MAX) owner.gid = gid;
  if (owner != before) set_owner(std::move(file), status, owner);
  return 0;
}

/// Returns false where the kernel's own answer is right.
bool VirtualOwners::report_status(const Call& call) const {
  if (!any_given_away_) return false;
  const File file = call.open_subject();
  struct stat status {};
  if (file.fd() < 0 || fstat(file.fd(), &status) != 0) return false;
  const Owner owner = owner_of(path_of(file), status);
  if (owner == Owner{}) return false;
  if (call.kind() == Kind::stat) {
    status.st_uid = owner.uid;
    status.st_gid = owner.gid;
    return call.deliver(status);
  }
  struct statx extended {};
  if (statx(file.fd(), "", AT_EMPTY_PATH, STATX_BASIC_STATS, &extended) != 0) return false;
  extended.stx_uid = owner.uid;
  extended.stx_gid = owner.gid;
  return call.deliver(extended);
}

}  // namespace cudaimg
