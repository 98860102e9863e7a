#pragma once

#include <optional>

#include "base/digest.h"
#include "base/file.h"

namespace cudaimg {

/// Identifies some bytes.
struct Blob {
  Digest digest;
  uint64_t size = 0;

  static Blob of(Bytes bytes) { return {Digest::of(bytes), bytes.size()}; }
  bool operator==(const Blob&) const = default;
};

Blob hash_file(const fs::path& path);

/// A directory of files named by their SHA-256, as in an OCI layout. Files appear whole or not at
/// all, so processes can share it.
///
/// A file whose hash was computed here is sealed with a modification time that stands for this boot
/// of this host. Any later write changes that time, so a sealed file need not be hashed again. A
/// power failure, which can lose what was never flushed, breaks every seal.
class BlobDirectory {
 public:
  /// Unfinished files are kept in `staging`, on the same file system.
  BlobDirectory(fs::path directory, fs::path staging)
      : directory_(std::move(directory)), staging_(std::move(staging)) {}

  const fs::path& directory() const { return directory_; }
  const fs::path& staging() const { return staging_; }
  fs::path path(const Digest& digest) const { return directory_ / digest.hex(); }

  /// Whether the blob is here and undamaged. Pruning then spares it until this process ends.
  bool has(const Blob& blob) const;
  /// Throws Error with Exit::faulty_image unless has(blob).
  fs::path checked_path(const Blob& blob) const;

  Blob add(Bytes bytes) const;
  /// Takes in a file known to hold `blob`: as a hard link if it is sealed, else as a copy.
  void add(const Blob& blob, const fs::path& source) const;

 private:
  fs::path directory_;
  fs::path staging_;
};

/// Writes a new blob. Unless committed, it leaves nothing behind.
class BlobWriter {
 public:
  explicit BlobWriter(BlobDirectory blobs);

  void write(Bytes bytes);
  /// Throws, and adds nothing, if the bytes are not the `expected` ones.
  Blob commit(const std::optional<Digest>& expected = std::nullopt);

 private:
  BlobDirectory blobs_;
  TempPath temporary_;
  File file_;
  Sha256 hash_;
};

}  // namespace cudaimg
