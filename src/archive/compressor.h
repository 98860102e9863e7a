#pragma once

#include <memory>

#include "archive/deflate.h"

namespace cudaimg {

enum class Compression { gzip, zstd };

/// Compresses a stream whose parts may be deflated already.
class Compressor {
 public:
  /// `plain` sees everything that a reader of `compressed` would get. The output depends on the
  /// calls alone, never on the number of threads.
  static std::unique_ptr<Compressor> create(Compression compression, Sink compressed, Sink plain,
                                            size_t threads);
  virtual ~Compressor() = default;

  virtual void write(Bytes bytes) = 0;
  /// Adds what `source` holds, and returns its checksum. Throws once that passes `size_limit`.
  /// Output that equals the start of `source` goes to `copied`, if that is set.
  virtual Checksum splice(const DeflateSource& source, uint64_t size_limit, const Sink& copied) = 0;
  virtual void finish() = 0;
};

}  // namespace cudaimg
