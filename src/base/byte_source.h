#pragma once

#include "base/bytes.h"
#include "base/file.h"

namespace cudaimg {

/// Returns the next piece of a stream, valid until the next call; empty at the end.
using Pieces = std::function<Bytes()>;

/// Bytes of known length, read in pieces from any offset.
struct ByteSource {
  uint64_t size = 0;
  std::function<void(uint64_t offset, char* buffer, size_t size)> read;

  /// `bytes` must outlive the result.
  static ByteSource in_memory(Bytes bytes);
  static ByteSource of_file(const fs::path& path);

  Pieces pieces() const;
};

}  // namespace cudaimg
