#include "store/cache.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <ctime>

#include "base/progress.h"
#include "base/text.h"
#include "store/usage.h"

namespace cudaimg {

namespace {

constexpr const char* kTreeSummary = ".summary";

/// Changes with any write to a tree, and where a power failure has cut a file short.
std::string summary_of(const fs::path& tree) {
  Sha256 hash;
  walk_tree(tree, [&](std::string_view path, const struct stat& status) {
    if (S_ISDIR(status.st_mode) || path.substr(1) == kTreeSummary) return;
    hash.update(
        fmt::format("{} {} {} {}\n", status.st_mode, status.st_size, status.st_mtime, path));
  });
  return hash.finish().hex();
}

std::optional<std::string> read_if_there(const fs::path& path) {
  const int fd = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  return fd < 0 ? std::nullopt : std::optional(File(fd, path).read_all());
}

}  // namespace

Cache::Cache(const fs::path& directory)
    : directory_(fs::weakly_canonical(fs::absolute(directory)) / fmt::format("v{}", kFormat)),
      blobs_(part("blobs"), part(kScratch)) {
  try {
    fs::create_directories(blobs_.directory());
    fs::create_directories(records_);
    // Unpacked images hold set-user-ID programs, which other users must not reach.
    for (const char* name : {"trees", kScratch, "logs"}) {
      if (fs::create_directory(part(name))) fs::permissions(part(name), fs::perms::owner_all);
    }
  } catch (const fs::filesystem_error& error) {
    throw Error(
        fmt::format("cannot make the cache `{}`: {}", directory.string(), error.code().message()),
        "set CUDAIMG_CACHE_DIR to another place");
  }
  TempPath::remove_abandoned(part(kScratch));
  mark_as_in_use();
}

void Cache::mark_as_in_use() {
  const UseLock lock(blobs_.directory());
  try {
    marker_lock_ = File::create(marker_.path());
    flock(marker_lock_.fd(), LOCK_EX);
  } catch (const Error&) {
    progress("Note",
             fmt::format("the cache `{}` cannot be written to, so only what it holds can be "
                         "used; CUDAIMG_CACHE_DIR chooses another",
                         directory().string()));
  }
}

fs::path Cache::default_directory() {
  if (fs::path own = environment("CUDAIMG_CACHE_DIR"); !own.empty()) return own;
  if (const fs::path shared = environment("XDG_CACHE_HOME"); shared.is_absolute()) {
    return shared / "cudaimg";
  }
  const fs::path home = environment("HOME");
  if (home.empty()) throw InvalidInput("there is no place for the cache", "set CUDAIMG_CACHE_DIR");
  return home / ".cache/cudaimg";
}

std::optional<std::string> Cache::record(const Digest& key) const {
  const fs::path path = records_ / key.hex();
  std::optional<std::string> content = read_if_there(path);
  if (!content || content->size() < key.hex().size()) return std::nullopt;
  const std::string checksum = content->substr(content->size() - key.hex().size());
  content->resize(content->size() - checksum.size());
  if (Digest::of(*content).hex() != checksum) return std::nullopt;
  note_use(path);
  return content;
}

void Cache::add_record(const Digest& key, Bytes content) const {
  write_file(records_ / key.hex(), std::string(content) + Digest::of(content).hex(),
             part(kScratch));
}

void Cache::without_records(const std::function<void()>& work) {
  const TempPath empty = scratch();
  records_ = empty.path();
  const auto restore = [](Cache* cache) { cache->records_ = cache->part("records"); };
  const std::unique_ptr<Cache, decltype(restore)> guard(this);
  work();
}

Blob Cache::identify(const fs::path& file) const {
  struct stat status {};
  if (stat(file.c_str(), &status) != 0) throw_errno("read", file.native());
  const Digest key =
      Digest::of(fmt::format("file {} {} {} {} {}.{}", file.string(), status.st_ino, status.st_size,
                             status.st_mtime, status.st_ctime, status.st_ctim.tv_nsec));
  if (const auto hex = record(key)) {
    return {Digest::from_hex(*hex), static_cast<uint64_t>(status.st_size)};
  }
  // File times are coarse, so a file that has just changed could change again unnoticed.
  const bool settled = status.st_ctime + 1 < std::time(nullptr);
  Blob blob = hash_file(file);
  if (settled && marker_lock_.fd() >= 0) add_record(key, blob.digest.hex());
  return blob;
}

std::optional<fs::path> Cache::find_tree(const Digest& key) const {
  const fs::path path = part("trees") / key.hex();
  {
    const std::lock_guard guard(mutex_);
    if (sound_trees_.contains(key)) return path;
    const UseLock lock(blobs_.directory());
    note_use_of_tree(path);
  }
  const auto summary = read_if_there(path / kTreeSummary);
  if (!summary || *summary != summary_of(path)) return std::nullopt;
  const std::lock_guard guard(mutex_);
  sound_trees_.insert(key);
  return path;
}

fs::path Cache::tree(const Digest& key, const std::function<void(const fs::path&)>& fill) const {
  if (const auto found = find_tree(key)) return *found;
  fs::path path = part("trees") / key.hex();
  const TempPath work = scratch();
  fill(work.path());
  write_file(work / kTreeSummary, summary_of(work.path()));
  std::error_code taken;
  fs::rename(work.path(), path, taken);
  if (taken && !find_tree(key)) {
    const TempPath damaged(part(kScratch));
    fs::rename(path, damaged.path(), taken);
    fs::rename(work.path(), path, taken);
    if (taken && !find_tree(key)) throw fs::filesystem_error("cannot rename", path, taken);
  }
  const std::lock_guard guard(mutex_);
  sound_trees_.insert(key);
  return path;
}

TempPath Cache::scratch() const {
  TempPath scratch(part(kScratch));
  fs::create_directory(scratch.path());
  // An inherited group or default ACL would change the modes of the files made in it.
  removexattr(scratch.path().c_str(), "system.posix_acl_default");
  removexattr(scratch.path().c_str(), "system.posix_acl_access");
  if (chown(scratch.path().c_str(), geteuid(), getegid()) != 0) {
    throw_errno("own", scratch.path().native());
  }
  fs::permissions(scratch.path(), fs::perms(0755));
  return scratch;
}

}  // namespace cudaimg
