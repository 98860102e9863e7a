#pragma once

#include <future>
#include <optional>
#include <vector>

#include "archive/compressor.h"

namespace cudaimg {

/// Writes one gzip member. Deflated parts are copied into it without being recompressed.
class GzipWriter final : public Compressor {
 public:
  GzipWriter(Sink compressed, Sink plain, size_t threads);

  void write(Bytes bytes) override;
  Checksum splice(const DeflateSource& source, uint64_t size_limit, const Sink& copied) override;
  void finish() override;

 private:
  /// A part that is compressed on its own, perhaps on another thread.
  struct Chunk {
    Deflater deflater;
    std::string plain;
    std::string deflated;
    std::future<void> done;
  };

  Chunk& chunk(size_t number);
  void compress_pending(std::launch launch);
  void drain(size_t keep);

  Sink compressed_;
  Sink plain_;
  Checksum total_;
  /// A ring, in which chunk `started_` is being filled.
  std::vector<std::optional<Chunk>> chunks_;
  size_t started_ = 0;
  size_t written_ = 0;
};

}  // namespace cudaimg
