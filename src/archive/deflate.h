#pragma once

#include "base/bytes.h"

namespace cudaimg {

/// A raw deflate stream of known length, read in pieces.
struct DeflateSource {
  uint64_t size = 0;
  std::function<void(uint64_t offset, char* buffer, size_t size)> read;
};

/// The length and CRC-32 of some bytes.
struct Checksum {
  uint64_t size = 0;
  uint32_t crc = 0;

  void update(Bytes bytes);
  /// A sink that updates this and then calls `next`. It throws once `size` passes `limit`.
  Sink passing_to(Sink next, uint64_t limit);
  /// Extends this by the bytes that `next` describes.
  void append(const Checksum& next);
  bool operator==(const Checksum&) const = default;
};

void inflate_stream(const DeflateSource& source, const Sink& plain);

/// Inflates `source` into `plain`, and passes the stream itself to `open_ended` in a form that
/// another stream can follow: with no block marked final, and ending on a byte boundary.
void inflate_and_reopen(const DeflateSource& source, const Sink& plain, const Sink& open_ended);

/// Compresses `plain` to a stream that another can follow.
std::string deflate_open_ended(Bytes plain);

/// Inflates a stream whose plain size is known and fits in memory.
std::string inflate_whole(Bytes deflated, size_t size);

}  // namespace cudaimg
