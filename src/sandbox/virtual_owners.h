#pragma once

#include <sys/stat.h>

#include <map>

#include "sandbox/system_calls.h"

namespace cudaimg {

/// File ownership for a sandbox that has only one real user.
///
/// A seccomp filter hands chown and stat to this class, which remembers the one and corrects the
/// other. Calls that change a process's ids succeed and do nothing. Root builds this way too, so a
/// layer does not depend on who built it.
class VirtualOwners {
 public:
  static void watch(CallFilter& filter);
  /// Returns false, and gives no answer, where the kernel's own is right.
  bool answer(const WaitingCall& call);

  /// Gives a file an owner before the sandbox starts. A path with nothing at it is skipped.
  void assign(const fs::path& path, Owner owner);

  /// Root, unless the sandbox gave the file away.
  Owner owner_of(const fs::path& path, const struct stat& status) const;

 private:
  struct Record {
    Owner owner;
    File file;  ///< Held open, so that no later file gets its inode number.
  };

  void set_owner(File file, const struct stat& status, Owner owner);
  int change_owner(const WaitingCall& call);
  bool report_status(const WaitingCall& call) const;

  /// The owners of the files that cannot be marked.
  std::map<std::pair<dev_t, ino_t>, Record> records_;
  bool any_given_away_ = false;
};

}  // namespace cudaimg
