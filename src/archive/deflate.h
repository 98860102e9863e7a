#pragma once

#include <memory>

#include "base/byte_source.h"

struct libdeflate_compressor;

namespace cudaimg {

/// A raw deflate stream.
using DeflateSource = ByteSource;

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

/// Inflates `source` into `plain`, and passes the stream itself on in a form that another stream
/// can follow: with no block marked final, and ending on a byte boundary. Its start goes to
/// `unchanged` as it is, and then the rest to `changed`.
void inflate_and_reopen(const DeflateSource& source, const Sink& plain, const Sink& unchanged,
                        const Sink& changed);

/// Keeps its memory from one call to the next.
class Deflater {
 public:
  Deflater();
  /// Compresses `plain` to a stream that another can follow.
  void open_ended(Bytes plain, const Sink& out);

 private:
  std::unique_ptr<libdeflate_compressor, void (*)(libdeflate_compressor*)> compressor_;
};

/// Inflates a stream whose plain size is known and fits in memory.
std::string inflate_whole(Bytes deflated, size_t size);

}  // namespace cudaimg
