#include "sandbox/system_calls.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/openat2.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>

#include "base/text.h"

namespace cudaimg {
namespace {

constexpr int kNone = -1;

void check(bool ok) {
  if (!ok)
    throw Error("this kernel cannot pass system calls to a supervisor", "use Linux 5.6 or newer");
}

File open_path(const std::string& path) {
  return opened_if_any(open(path.c_str(), O_PATH | O_CLOEXEC));
}

iovec region(uint64_t address, size_t size) {
  return {std::bit_cast<void*>(address), size};
}

}  // namespace

/// Which argument of a system call holds what.
struct WaitingCall::Signature {
  int number;
  CallKind kind;
  int fd;
  int path;
  int flags;
  int payload;
  int implied_flags = 0;
};

const std::vector<WaitingCall::Signature>& WaitingCall::signatures() {
  using enum CallKind;
  static const std::vector<Signature> all = {
      {SYS_newfstatat, stat, 0, 1, 3, 2},
      {SYS_stat, stat, kNone, 0, kNone, 1},
      {SYS_lstat, stat, kNone, 0, kNone, 1, AT_SYMLINK_NOFOLLOW},
      {SYS_fstat, stat, 0, kNone, kNone, 1, AT_EMPTY_PATH},
      {SYS_statx, statx, 0, 1, 2, 4},
      {SYS_chown, chown, kNone, 0, kNone, 1},
      {SYS_lchown, chown, kNone, 0, kNone, 1, AT_SYMLINK_NOFOLLOW},
      {SYS_fchown, chown, 0, kNone, kNone, 1, AT_EMPTY_PATH},
      {SYS_fchownat, chown, 0, 1, 4, 2},
      {SYS_setxattr, setxattr, kNone, 0, kNone, 1},
      {SYS_lsetxattr, setxattr, kNone, 0, kNone, 1},
      {SYS_fsetxattr, setxattr, 0, kNone, kNone, 1},
      {SYS_open, open, kNone, 0, kNone, 1},
      {SYS_openat, open, 0, 1, kNone, 2},
      {SYS_readlink, readlink, kNone, 0, kNone, 1, AT_SYMLINK_NOFOLLOW},
      {SYS_readlinkat, readlink, 0, 1, kNone, 2, AT_SYMLINK_NOFOLLOW},
      {SYS_access, access, kNone, 0, kNone, 1},
      {SYS_faccessat, access, 0, 1, kNone, 2},
      {SYS_faccessat2, access, 0, 1, 3, 2},
      {SYS_chmod, chmod, kNone, 0, kNone, 1},
      {SYS_uname, uname, kNone, kNone, kNone, 0},
  };
  return all;
}

CallFilter::CallFilter() : rules_(seccomp_init(SCMP_ACT_ALLOW)) {
  // 32-bit programs run unwatched.
  check(rules_ && seccomp_attr_set(rules_.get(), SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ALLOW) == 0);
}

void CallFilter::release(void* rules) {
  seccomp_release(rules);
}

void CallFilter::watch(std::initializer_list<CallKind> kinds) {
  for (const WaitingCall::Signature& call : WaitingCall::signatures()) {
    if (std::ranges::count(kinds, call.kind) > 0)
      check(seccomp_rule_add(rules_.get(), SCMP_ACT_NOTIFY, call.number, 0) == 0);
  }
}

void CallFilter::skip(int number) {
  check(seccomp_rule_add(rules_.get(), SCMP_ACT_ERRNO(0), number, 0) == 0);
}

void CallFilter::refuse_sockets(int family, int error) {
  const scmp_arg_cmp first{0, SCMP_CMP_MASKED_EQ, UINT32_MAX, static_cast<scmp_datum_t>(family)};
  check(seccomp_rule_add_array(rules_.get(), SCMP_ACT_ERRNO(error), SYS_socket, 1, &first) == 0);
}

std::string CallFilter::program() const {
  const File program = File::in_memory();
  check(seccomp_export_bpf(rules_.get(), program.fd()) == 0);
  return program.read_all();
}

void WaitingCall::prepare(const File& listener) {
  // SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP makes each round trip much shorter, from Linux 6.6 on.
  ioctl(listener.fd(), SECCOMP_IOW(4, __u64), 1UL);
}

std::optional<WaitingCall> WaitingCall::receive(const File& listener, std::string_view root) {
  WaitingCall call(listener, root);
  if (ioctl(listener.fd(), SECCOMP_IOCTL_NOTIF_RECV, &call.request_) != 0) return std::nullopt;
  call.signature_ = &*std::ranges::find(signatures(), call.request_.data.nr, &Signature::number);
  return call;
}

CallKind WaitingCall::kind() const {
  return signature_->kind;
}

uint64_t WaitingCall::argument(int index) const {
  return index == kNone ? 0 : request_.data.args[index];
}

uint64_t WaitingCall::payload(int offset) const {
  return argument(signature_->payload + offset);
}

std::string WaitingCall::text_at(uint64_t address) const {
  if (address == 0) return {};
  std::array<char, PATH_MAX + 1> text{};
  const iovec local{text.data(), PATH_MAX};
  const iovec remote = region(address, PATH_MAX);  // The read stops at an unmapped page.
  process_vm_readv(static_cast<pid_t>(request_.pid), &local, 1, &remote, 1, 0);
  return text.data();
}

std::string WaitingCall::path() const {
  return text_at(argument(signature_->path));
}

bool WaitingCall::follows_links() const {
  return ((signature_->implied_flags | argument(signature_->flags)) & AT_SYMLINK_NOFOLLOW) == 0;
}

std::string WaitingCall::in_proc(std::string_view name) const {
  return fmt::format("/proc/{}/{}", request_.pid, name);
}

std::string WaitingCall::link_target(std::string_view name) const {
  std::error_code closed;
  std::string target = fs::read_symlink(in_proc(name), closed);
  if (root_.empty() || !target.starts_with(root_)) return target;
  return target == root_ ? "/" : target.substr(root_.size());
}

File WaitingCall::open_subject() const {
  const int fd = signature_->fd == kNone ? AT_FDCWD : static_cast<int>(argument(signature_->fd));
  const std::string start = fd == AT_FDCWD ? "cwd" : fmt::format("fd/{}", fd);
  std::string name = path();
  if (name.empty() &&
      ((signature_->implied_flags | argument(signature_->flags)) & AT_EMPTY_PATH) != 0)
    return open_path(in_proc(start));

  constexpr std::string_view kOwnFd = "/proc/self/fd/";
  if (follows_links() && name.starts_with(kOwnFd) && parse_number(name.substr(kOwnFd.size())))
    return open_path(in_proc("fd/" + name.substr(kOwnFd.size())));
  if (!name.empty() && !name.starts_with('/')) name = fs::path(link_target(start)) / name;
  const File root = open_path(in_proc("root"));
  open_how how{};
  how.flags = O_PATH | O_CLOEXEC | (follows_links() ? 0 : O_NOFOLLOW);
  how.resolve = RESOLVE_IN_ROOT;
  long opened = -1;
  do {  // EAGAIN: a rename anywhere on the host raced with a `..` in the path.
    opened = syscall(SYS_openat2, root.fd(), name.c_str(), &how, sizeof how);
  } while (opened < 0 && errno == EAGAIN);
  return opened_if_any(opened);
}

void WaitingCall::answer(long result, uint32_t flags) const {
  seccomp_notif_resp response{.id = request_.id,
                              .val = std::max(result, 0L),
                              .error = static_cast<int>(std::min(result, 0L)),
                              .flags = flags};
  ioctl(listener_->fd(), SECCOMP_IOCTL_NOTIF_SEND, &response);
}

void WaitingCall::finish(long result, Bytes bytes) const {
  const iovec local{const_cast<char*>(bytes.data()), bytes.size()};
  const iovec remote = region(payload(), bytes.size());
  if (process_vm_writev(static_cast<pid_t>(request_.pid), &local, 1, &remote, 1, 0) < 0)
    return proceed();
  finish(result);
}

void WaitingCall::finish_stat(const File& file, Owner owner) const {
  std::string bytes;
  if (kind() == CallKind::stat) {
    struct stat status {};
    if (fstat(file.fd(), &status) != 0) return proceed();
    status.st_uid = owner.uid;
    status.st_gid = owner.gid;
    append(bytes, status);
  } else {
    struct statx status {};
    if (statx(file.fd(), "", AT_EMPTY_PATH, STATX_BASIC_STATS, &status) != 0) return proceed();
    status.stx_uid = owner.uid;
    status.stx_gid = owner.gid;
    append(bytes, status);
  }
  finish(0, bytes);
}

void WaitingCall::finish_open(const File& file) const {
  seccomp_notif_addfd handed{.id = request_.id,
                             .flags = 0,
                             .srcfd = static_cast<uint32_t>(file.fd()),
                             .newfd = 0,
                             .newfd_flags = static_cast<uint32_t>(payload() & O_CLOEXEC)};
  const int fd = ioctl(listener_->fd(), SECCOMP_IOCTL_NOTIF_ADDFD, &handed);
  if (fd < 0) return proceed();
  finish(fd);
}

}  // namespace cudaimg
