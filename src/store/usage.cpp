#include "store/usage.h"

#include <fcntl.h>
#include <fts.h>
#include <sys/file.h>

#include <array>

#include "base/handle.h"

namespace cudaimg {

UseLock::UseLock(const fs::path& blobs, Holder holder) {
  const int fd = open(blobs.c_str(), O_RDONLY | O_CLOEXEC);
  if (fd < 0) return;
  directory_ = File(fd, blobs);
  flock(fd, holder == Holder::user ? LOCK_SH : LOCK_EX);
}

void note_use(const fs::path& file) {
  const std::array times = {timespec{0, UTIME_NOW}, timespec{0, UTIME_OMIT}};
  utimensat(AT_FDCWD, file.c_str(), times.data(), 0);
}

// Measuring a tree moves its time of access, so its time of modification serves.
void note_use_of_tree(const fs::path& tree) {
  utimensat(AT_FDCWD, tree.c_str(), nullptr, 0);
}

std::chrono::nanoseconds last_use(const struct stat& status) {
  const timespec& time = S_ISDIR(status.st_mode) ? status.st_mtim : status.st_atim;
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

void walk_tree(const fs::path& path,
               const std::function<void(std::string_view, const struct stat&)>& visit) {
  std::array<char*, 2> roots = {const_cast<char*>(path.c_str()), nullptr};
  const Handle<FTS, fts_close> tree(
      fts_open(roots.data(), FTS_PHYSICAL | FTS_NOCHDIR, [](const FTSENT** a, const FTSENT** b) {
        return std::strcmp((*a)->fts_name, (*b)->fts_name);
      }));
  if (!tree) throw_errno("read", path.native());
  while (FTSENT* entry = fts_read(tree.get())) {
    if (entry->fts_level == 1 && TempPath::is_name(entry->fts_name)) {
      fts_set(tree.get(), entry, FTS_SKIP);
    } else if (entry->fts_info != FTS_DP && entry->fts_info != FTS_NS) {
      visit(entry->fts_path + path.native().size(), *entry->fts_statp);
    }
  }
}

}  // namespace cudaimg
