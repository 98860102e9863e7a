#include "archive/compressor.h"

#include <fmt/core.h>
#include <zstd.h>

#include "archive/gzip_writer.h"
#include "base/handle.h"

namespace cudaimg {
namespace {

/// Writes one zstd frame. Nothing can be spliced into that, so deflated parts are recompressed.
class ZstdWriter final : public Compressor {
 public:
  ZstdWriter(Sink compressed, Sink plain)
      : compressed_(std::move(compressed)), plain_(std::move(plain)) {
    if (!context_) throw std::bad_alloc();
  }

  void write(Bytes bytes) override {
    plain_(bytes);
    for (ZSTD_inBuffer in{bytes.data(), bytes.size(), 0}; in.pos < in.size;)
      step(in, ZSTD_e_continue);
  }

  Checksum splice(const DeflateSource& source, uint64_t size_limit,
                  const Sink& /*copied*/) override {
    Checksum checksum;
    inflate_stream(source, checksum.passing_to([this](Bytes bytes) { write(bytes); }, size_limit));
    return checksum;
  }

  void finish() override {
    ZSTD_inBuffer nothing{};
    while (step(nothing, ZSTD_e_end) > 0) {
    }
  }

 private:
  size_t step(ZSTD_inBuffer& in, ZSTD_EndDirective directive) {
    ZSTD_outBuffer out{buffer_.data(), buffer_.size(), 0};
    const size_t pending = ZSTD_compressStream2(context_.get(), &out, &in, directive);
    if (ZSTD_isError(pending) != 0)
      throw Error(fmt::format("zstd: {}", ZSTD_getErrorName(pending)));
    compressed_({buffer_.data(), out.pos});
    return pending;
  }

  Sink compressed_;
  Sink plain_;
  Handle<ZSTD_CCtx, ZSTD_freeCCtx> context_{ZSTD_createCCtx()};
  std::string buffer_ = std::string(ZSTD_CStreamOutSize(), '\0');
};

}  // namespace

std::unique_ptr<Compressor> Compressor::create(Compression compression, Sink compressed, Sink plain,
                                               size_t threads) {
  if (compression == Compression::zstd) {
    return std::make_unique<ZstdWriter>(std::move(compressed), std::move(plain));
  }
  return std::make_unique<GzipWriter>(std::move(compressed), std::move(plain), threads);
}

}  // namespace cudaimg
