#pragma once

#include <deque>
#include <future>

#include "archive/compressor.h"

namespace cudaimg {

/// Writes one gzip member. Deflated parts are copied into it without being recompressed.
class GzipWriter final : public Compressor {
 public:
  GzipWriter(Sink compressed, Sink plain, size_t threads);

  void write(Bytes bytes) override;
  Checksum splice(const DeflateSource& source, uint64_t size_limit) override;
  void finish() override;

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
