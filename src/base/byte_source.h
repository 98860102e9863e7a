#pragma once

#include "base/bytes.h"
#include "base/file.h"

namespace cudaimg {

/// Bytes of known length, read in pieces from any offset.
struct ByteSource {
  uint64_t size = 0;
  std::function<void(uint64_t offset, char* buffer, size_t size)> read;

  /// `bytes` must outlive the result.
  static ByteSource in_memory(Bytes bytes);
  static ByteSource of_file(const fs::path& path);

  /// A function that returns the next piece, valid until the next call; empty at the end.
  std::function<Bytes()> pieces() const;
};

}  // namespace cudaimg
