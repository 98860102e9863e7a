#pragma once

#include <sys/stat.h>

#include "base/file.h"

namespace cudaimg {

// How the cache knows what is in use. Each process leaves a locked marker for as long as it runs,
// and notes the time on each entry before relying on it. Pruning spares what has been noted since
// the oldest marker was made.

/// Keeps pruning and the noting of a use apart. Where a file system has no locks, it does nothing.
class UseLock {
 public:
  enum class Holder { user, pruner };
  /// `blobs` is the cache's directory of blobs.
  explicit UseLock(const fs::path& blobs, Holder holder = Holder::user);

 private:
  File directory_;
};

/// Does nothing to an entry that is missing or read-only.
void note_use(const fs::path& file);
void note_use_of_tree(const fs::path& tree);
std::chrono::nanoseconds last_use(const struct stat& status);

/// Visits all that is at and below `path`, in order of name and without following links.
/// Temporary paths below it are left out.
void walk_tree(const fs::path& path,
               const std::function<void(std::string_view, const struct stat&)>& visit);

}  // namespace cudaimg
