#include "store/cache.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <ctime>

#include "base/text.h"

namespace cudaimg {

Cache::Cache(const fs::path& directory)
    : directory_(fs::weakly_canonical(fs::absolute(directory)) / "v1"),
      blobs_(directory_ / "blobs") {
  fs::create_directories(blobs_.directory());
  fs::create_directories(directory_ / "records");
  // Unpacked images hold set-user-ID programs, which other users must not reach.
  for (const char* name : {"trees", "scratch", "logs"}) {
    if (fs::create_directory(directory_ / name)) {
      fs::permissions(directory_ / name, fs::perms::owner_all);
    }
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
  if (!fs::exists(record_path(key))) return std::nullopt;
  return read_file(record_path(key));
}

Blob Cache::identify(const fs::path& file) const {
  struct stat status {};
  if (stat(file.c_str(), &status) != 0) throw_errno("read", file.native());
  const Digest key =
      Digest::of(fmt::format("file {} {} {} {} {}.{}", file.string(), status.st_ino, status.st_size,
                             status.st_mtime, status.st_ctime, status.st_ctim.tv_nsec));
  if (const auto hex = record(key); hex && hex->size() == key.hex().size()) {
    return {Digest::from_hex(*hex), static_cast<uint64_t>(status.st_size)};
  }
  // File times are coarse, so a file that has just changed could change again unnoticed.
  const bool settled = status.st_ctime + 1 < std::time(nullptr);
  Blob blob = hash_file(file);
  if (settled) write_file(record_path(key), blob.digest.hex());
  return blob;
}

fs::path Cache::tree(const Digest& key, const std::function<void(const fs::path&)>& fill) const {
  fs::path path = tree_path(key);
  if (fs::exists(path)) return path;
  const TempPath work = scratch();
  fill(work.path());
  std::error_code error;
  fs::rename(work.path(), path, error);
  if (error && !fs::exists(path)) throw fs::filesystem_error("cannot rename", path, error);
  return path;
}

TempPath Cache::scratch() const {
  TempPath scratch(directory_ / "scratch");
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
