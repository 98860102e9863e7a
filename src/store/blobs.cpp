#include "store/blobs.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <array>

#include "base/boot.h"
#include "store/usage.h"

namespace cudaimg {
namespace {

/// Seals are times in 2001 and 2002, in even seconds, which any file system can keep.
constexpr time_t kFirstSeal = 1'000'000'000;
constexpr time_t kSeals = 1 << 24;

time_t seal_time() {
  return kFirstSeal + 2 * (boot_number() % kSeals);
}

bool sealed(const fs::path& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 && status.st_mtime == seal_time();
}

/// A file that cannot be sealed is merely hashed again next time.
void seal(const fs::path& path) {
  const std::array times = {timespec{0, UTIME_NOW}, timespec{seal_time(), 0}};
  utimensat(AT_FDCWD, path.c_str(), times.data(), 0);
}

}  // namespace

Blob hash_file(const fs::path& path) {
  const File file = File::open(path);
  Sha256 hash;
  file.stream([&](Bytes bytes) { hash.update(bytes); });
  return {hash.finish(), file.size()};
}

bool BlobDirectory::has(const Blob& blob) const {
  const fs::path file = path(blob.digest);
  const auto found = [&] {
    const UseLock lock(directory_);
    note_use(file);
    struct stat status {};
    return stat(file.c_str(), &status) == 0 ? std::optional(status) : std::nullopt;
  }();
  if (!found || static_cast<uint64_t>(found->st_size) != blob.size) return false;
  if (found->st_mtime == seal_time()) return true;
  if (hash_file(file) != blob) return false;
  // Other programs' files keep their times.
  if (found->st_mtime >= kFirstSeal && found->st_mtime < kFirstSeal + 2 * kSeals) seal(file);
  return true;
}

fs::path BlobDirectory::checked_path(const Blob& blob) const {
  fs::path file = path(blob.digest);
  if (has(blob)) return file;
  throw Error(fmt::format("the blob `{}` is {}", file.string(),
                          fs::exists(file) ? "damaged: it does not match its digest" : "missing"),
              {}, Exit::faulty_image);
}

Blob BlobDirectory::add(Bytes bytes) const {
  Blob blob = Blob::of(bytes);
  if (has(blob)) return blob;
  BlobWriter writer(*this);
  writer.write(bytes);
  return writer.commit();
}

void BlobDirectory::add(const Blob& blob, const fs::path& source) const {
  if (has(blob)) return;
  const TempPath temporary(staging_);
  std::error_code other_disk;
  const bool shareable = sealed(source);
  if (shareable) fs::create_hard_link(source, temporary.path(), other_disk);
  if (!shareable || other_disk) {
    fs::copy_file(source, temporary.path());
    seal(temporary.path());
  }
  fs::rename(temporary.path(), path(blob.digest));
}

BlobWriter::BlobWriter(BlobDirectory blobs)
    : blobs_(std::move(blobs)),
      temporary_(blobs_.staging()),
      file_(File::create(temporary_.path(), 0444)) {}

void BlobWriter::write(Bytes bytes) {
  hash_.update(bytes);
  file_.write(bytes);
}

Blob BlobWriter::commit(const std::optional<Digest>& expected) {
  Blob blob{hash_.finish(), file_.size()};
  if (expected && blob.digest != *expected) {
    throw Error(fmt::format("its SHA-256 is {}, not {}", blob.digest.hex(), expected->hex()));
  }
  const UseLock lock(blobs_.directory());
  seal(temporary_.path());
  fs::rename(temporary_.path(), blobs_.path(blob.digest));
  return blob;
}

}  // namespace cudaimg
