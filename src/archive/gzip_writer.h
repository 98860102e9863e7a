#pragma once

#include <deque>
#include <future>

#include "archive/deflate.h"

namespace cudaimg {

/// Writes one gzip member from plain bytes and ready-made deflate streams, in any mix. The output
/// depends on the calls alone, never on the number of threads.
class GzipWriter {
 public:
  /// `plain` sees everything that a reader of the output would get.
  GzipWriter(Sink compressed, Sink plain, size_t threads);

  void write(Bytes bytes);
  /// Copies `source` in without recompressing it. Returns the checksum of what it holds, and
  /// throws once that passes `size_limit`.
  Checksum splice(const DeflateSource& source, uint64_t size_limit);
  void finish();

 private:
  void compress_pending();
  void drain(size_t keep);

  Sink compressed_;
  Sink plain_;
  size_t threads_;
  Checksum total_;
  std::string pending_;
  std::deque<std::future<std::string>> chunks_;
};

}  // namespace cudaimg
