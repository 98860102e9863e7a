#pragma once

#include <linux/seccomp.h>

#include <optional>

#include "archive/entry.h"
#include "base/file.h"
#include "base/handle.h"

namespace cudaimg {

/// System calls that do the same job.
enum class CallKind { chown, stat, statx, setxattr, open, readlink, access, chmod, uname };

/// Builds a sandbox's seccomp program.
class CallFilter {
 public:
  CallFilter();

  /// These calls wait for cudaimg's answer.
  void watch(std::initializer_list<CallKind> kinds);
  /// This call succeeds and does nothing.
  void skip(int number);
  void refuse_sockets(int family, int error);
  std::string program() const;

 private:
  static void release(void* rules);
  Handle<void, release> rules_;
};

/// A watched system call that a sandboxed process is waiting in. It must get one answer.
class WaitingCall {
 public:
  /// Call once for each new listener.
  static void prepare(const File& listener);
  /// Nothing if the caller has gone. `root` is the sandbox's, if it is a plain chroot.
  static std::optional<WaitingCall> receive(const File& listener, std::string_view root);

  CallKind kind() const;
  /// The first argument that does not name the file, or a later one.
  uint64_t payload(int offset = 0) const;
  std::string text_at(uint64_t address) const;
  std::string path() const;
  bool follows_links() const;

  /// The host's path of one of the caller's files in /proc.
  std::string in_proc(std::string_view name) const;
  /// Where one of the links there leads, as the caller sees it.
  std::string link_target(std::string_view name) const;
  /// Opens the file that the call names. On failure the result has no descriptor, and errno is set.
  File open_subject() const;

  /// Lets the kernel carry it out.
  void proceed() const { answer(0, SECCOMP_USER_NOTIF_FLAG_CONTINUE); }
  /// A negative result is an errno.
  void finish(long result) const { answer(result, 0); }
  /// The same, once `bytes` are in the caller's buffer.
  void finish(long result, Bytes bytes) const;
  void finish_stat(const File& file, Owner owner) const;
  void finish_open(const File& file) const;

 private:
  struct Signature;
  friend class CallFilter;
  static const std::vector<Signature>& signatures();

  WaitingCall(const File& listener, std::string_view root) : listener_(&listener), root_(root) {}
  uint64_t argument(int index) const;
  void answer(long result, uint32_t flags) const;

  const File* listener_;
  std::string_view root_;
  seccomp_notif request_{};
  const Signature* signature_ = nullptr;
};

/// The file that a system call has opened. After a failure it has no descriptor.
inline File opened_if_any(long fd) {
  return fd < 0 ? File() : File(static_cast<int>(fd), {});
}

/// A path at which this process finds an open file.
inline fs::path path_of(const File& file) {
  return "/proc/self/fd/" + std::to_string(file.fd());
}

}  // namespace cudaimg
