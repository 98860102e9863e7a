#include "archive/deflate.h"

#include <fmt/core.h>
#include <libdeflate.h>
#include <zlib.h>

#include <algorithm>
#include <vector>

#include "base/handle.h"

namespace cudaimg {
namespace {

using namespace std::literals;

constexpr size_t kBufferSize = 128 << 10;
constexpr int kLevel = 5;

Bytes as_bytes(const std::vector<unsigned char>& buffer, size_t size) {
  return {reinterpret_cast<const char*>(buffer.data()), size};
}

/// Walks a deflate stream block by block. zlib stops at each boundary and says how many bits of
/// the last byte it has not used, which locates the next block's "final" bit.
class Reopener {
 public:
  Reopener(const DeflateSource& source, const Sink& plain, const Sink& open_ended)
      : source_(source), plain_(plain), open_ended_(open_ended) {
    if (inflateInit2(&stream_, -MAX_WBITS) != Z_OK) throw std::bad_alloc();
  }
  Reopener(const Reopener&) = delete;
  Reopener& operator=(const Reopener&) = delete;
  ~Reopener() { inflateEnd(&stream_); }

  void run() {
    for (bool last = false; !last;) {
      last = clear_final_bit();
      inflate_block();
    }
    if (stream_.avail_in != 0 || offset_ != source_.size) {
      throw Error("bytes follow the end of the compressed data");
    }
    const unsigned spare = unused_bits();
    input_[filled_ - 1] &= 0xffU >> spare;
    open_ended_(as_bytes(input_, filled_));
    // An empty stored block pads to a byte. Its 3-bit header goes in the spare bits if they
    // suffice.
    if (spare > 0) open_ended_(spare >= 3 ? "\0\0\xff\xff"sv : "\0\0\0\xff\xff"sv);
  }

 private:
  unsigned unused_bits() const { return static_cast<unsigned>(stream_.data_type) & 7U; }

  void refill() {
    if (offset_ == source_.size) throw Error("the compressed data ends too early");
    if (filled_ > 0) open_ended_(as_bytes(input_, filled_));
    filled_ = std::min<uint64_t>(input_.size(), source_.size - offset_);
    source_.read(offset_, reinterpret_cast<char*>(input_.data()), filled_);
    offset_ += filled_;
    stream_.next_in = input_.data();
    stream_.avail_in = static_cast<uInt>(filled_);
  }

  /// At a block boundary. Returns whether the block that starts here was the final one.
  bool clear_final_bit() {
    const unsigned spare = unused_bits();
    if (spare == 0 && stream_.avail_in == 0) refill();
    unsigned char& byte = spare == 0 ? stream_.next_in[0] : stream_.next_in[-1];
    const unsigned bit = 1U << ((8 - spare) % 8);
    const bool final = (byte & bit) != 0;
    byte &= ~bit;
    return final;
  }

  void inflate_block() {
    constexpr unsigned kAtBoundary = 128;
    for (;;) {
      stream_.next_out = output_.data();
      stream_.avail_out = static_cast<uInt>(output_.size());
      const int status = inflate(&stream_, Z_BLOCK);
      if (status != Z_OK && status != Z_BUF_ERROR) {
        throw Error(fmt::format("the compressed data is damaged: {}", zError(status)));
      }
      plain_(as_bytes(output_, output_.size() - stream_.avail_out));
      if ((static_cast<unsigned>(stream_.data_type) & kAtBoundary) != 0) return;
      // While output is pending, the buffer's last byte may still hold the next boundary.
      if (stream_.avail_in == 0 && stream_.avail_out > 0) refill();
    }
  }

  const DeflateSource& source_;
  const Sink& plain_;
  const Sink& open_ended_;
  z_stream stream_{};
  std::vector<unsigned char> input_ = std::vector<unsigned char>(kBufferSize);
  std::vector<unsigned char> output_ = std::vector<unsigned char>(kBufferSize);
  size_t filled_ = 0;
  uint64_t offset_ = 0;
};

}  // namespace

void Checksum::update(Bytes bytes) {
  if (bytes.empty()) return;
  crc = libdeflate_crc32(crc, bytes.data(), bytes.size());
  size += bytes.size();
}

void Checksum::append(const Checksum& next) {
  crc = static_cast<uint32_t>(crc32_combine(crc, next.crc, static_cast<z_off_t>(next.size)));
  size += next.size;
}

void inflate_and_reopen(const DeflateSource& source, const Sink& plain, const Sink& open_ended) {
  Reopener(source, plain, open_ended).run();
}

std::string deflate_open_ended(Bytes plain) {
  // libdeflate is several times faster than zlib, but always ends its stream.
  const Handle<libdeflate_compressor, libdeflate_free_compressor> compressor(
      libdeflate_alloc_compressor(kLevel));
  if (!compressor) throw std::bad_alloc();
  std::string closed(libdeflate_deflate_compress_bound(compressor.get(), plain.size()), '\0');
  closed.resize(libdeflate_deflate_compress(compressor.get(), plain.data(), plain.size(),
                                            closed.data(), closed.size()));
  std::string open;
  const auto read = [&](uint64_t offset, char* buffer, size_t size) {
    closed.copy(buffer, size, offset);
  };
  inflate_and_reopen(
      {closed.size(), read}, [](Bytes) {}, [&](Bytes bytes) { open += bytes; });
  return open;
}

std::string inflate_whole(Bytes deflated, size_t size) {
  const Handle<libdeflate_decompressor, libdeflate_free_decompressor> decompressor(
      libdeflate_alloc_decompressor());
  if (!decompressor) throw std::bad_alloc();
  std::string plain(size, '\0');
  if (libdeflate_deflate_decompress(decompressor.get(), deflated.data(), deflated.size(),
                                    plain.data(), size, nullptr) != LIBDEFLATE_SUCCESS) {
    throw Error("the compressed data is damaged");
  }
  return plain;
}

}  // namespace cudaimg
