#pragma once

#include "base/byte_source.h"
#include "base/relay.h"
#include "store/cache.h"

namespace cudaimg {

/// A file that a blob is mostly copied from, and the cache that may rely on it.
struct BlobOrigin {
  const Cache* cache;
  Blob blob;
  fs::path path;
};

/// A blob that the cache holds as ranges of its origin, and the few bytes between them. A wheel's
/// layer then takes next to no room, and no time to write.
class PiecedBlob {
 public:
  /// Nothing unless the cache has the pieces, and the origin is unchanged.
  static std::optional<PiecedBlob> find(const Cache& cache, const Blob& blob);

  ByteSource open() const;
  /// Stores it as an ordinary blob too.
  fs::path make_whole(const BlobDirectory& blobs) const;

 private:
  friend class PiecedBlobWriter;

  struct Piece {
    uint64_t end;     ///< In the blob.
    uint64_t offset;  ///< In the file that holds it.
    bool copied;
  };

  explicit PiecedBlob(Blob blob) : blob_(std::move(blob)) {}

  Blob blob_;
  fs::path origin_;
  fs::path own_bytes_;
  std::vector<Piece> pieces_;
};

/// Writes a blob in pieces, or whole if it has no origin.
class PiecedBlobWriter {
 public:
  /// With `threaded`, another thread does the hashing.
  PiecedBlobWriter(const BlobDirectory& blobs, std::optional<BlobOrigin> origin, bool threaded);

  void write(Bytes bytes);
  /// Adds bytes that the origin has at `offset`.
  void copy(Bytes bytes, uint64_t offset);
  Blob commit();

 private:
  void add_piece(Bytes bytes, uint64_t offset, bool copied);

  std::optional<BlobOrigin> origin_;
  BlobWriter own_bytes_;
  uint64_t own_size_ = 0;
  Sha256 hash_;
  Relay relay_;
  std::vector<PiecedBlob::Piece> pieces_;
  uint64_t size_ = 0;
  uint64_t next_offset_ = 0;
};

}  // namespace cudaimg
