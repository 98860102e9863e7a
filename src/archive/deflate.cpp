#include "archive/deflate.h"

#include <isa-l/igzip_lib.h>
#include <libdeflate.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "base/handle.h"

namespace cudaimg {
namespace {

using namespace std::literals;

constexpr int kLevel = 5;

/// Bit offsets in a deflate stream.
struct FinalBlock {
  uint64_t start;
  uint64_t end;
};

/// Inflates a stream and finds its final block, with ISA-L, which is up to twice as fast as zlib.
///
/// ISA-L stops only at the end of a final block. So it is told that each block is one, and is then
/// restarted with the same history.
class BlockInflater {
 public:
  BlockInflater(const DeflateSource& source, const Sink& plain, const Sink& unchanged)
      : source_(source), plain_(plain), unchanged_(unchanged) {
    isal_inflate_init(&state_);
  }

  /// `unchanged` gets the bytes before the one in which the final block starts.
  FinalBlock run() {
    for (;;) {
      if (state_.read_in_length == 0) {
        if (state_.avail_in == 0) refill();
        state_.read_in = *state_.next_in++;
        state_.read_in_length = 8;
        --state_.avail_in;
      }
      const uint64_t start = position();
      // A block's first bit says whether it is the final one.
      final_ = (state_.read_in & 1U) != 0;
      state_.read_in |= 1U;
      if (final_) unchanged_(first(input_, start / 8 - input_start_));
      inflate_block();
      if (final_) {
        flush();
        return {start, position()};
      }
      const size_t history = std::min(kHistory, output_end_);
      state_.block_state = ISAL_BLOCK_NEW_HDR;
      isal_inflate_set_dict(&state_, &output_[output_end_ - history],
                            static_cast<uint32_t>(history));
    }
  }

 private:
  static constexpr size_t kHistory = ISAL_DEF_HIST_SIZE;
  static constexpr size_t kBufferSize = 128 << 10;

  static Bytes first(std::span<const uint8_t> bytes, size_t size) {
    return {reinterpret_cast<const char*>(bytes.data()), size};
  }

  uint64_t position() const {
    return (input_end_ - state_.avail_in) * 8 - static_cast<uint64_t>(state_.read_in_length);
  }

  void inflate_block() {
    for (;;) {
      if (output_end_ == output_.size()) {
        flush();
        std::copy(output_.end() - kHistory, output_.end(), output_.begin());
        flushed_ = output_end_ = kHistory;
      }
      state_.next_out = &output_[output_end_];
      state_.avail_out = static_cast<uint32_t>(output_.size() - output_end_);
      if (isal_inflate(&state_) < 0) throw Error("the compressed data is damaged");
      output_end_ = output_.size() - state_.avail_out;
      if (state_.block_state == ISAL_BLOCK_FINISH) return;
      if (state_.avail_in == 0 && state_.avail_out > 0) refill();
    }
  }

  void flush() { plain_(first(output_, output_end_).substr(std::exchange(flushed_, output_end_))); }

  void refill() {
    if (input_end_ >= source_.size) throw Error("the compressed data ends too early");
    // The next block may start in the last bytes, which ISA-L has read ahead.
    const uint64_t kept = std::min<uint64_t>(input_end_, sizeof state_.read_in);
    if (!final_) unchanged_(first(input_, input_end_ - kept - input_start_));
    input_start_ = input_end_ - kept;
    const size_t count = std::min<uint64_t>(input_.size(), source_.size - input_start_);
    source_.read(input_start_, reinterpret_cast<char*>(input_.data()), count);
    input_end_ = input_start_ + count;
    state_.next_in = &input_[kept];
    state_.avail_in = static_cast<uint32_t>(count - kept);
  }

  const DeflateSource& source_;
  const Sink& plain_;
  const Sink& unchanged_;
  bool final_ = false;
  uint64_t input_start_ = 0;
  uint64_t input_end_ = 0;
  size_t flushed_ = 0;
  size_t output_end_ = 0;
  inflate_state state_;
  std::array<uint8_t, kBufferSize> input_;
  std::array<uint8_t, kHistory + kBufferSize> output_;
};

void copy_open_ended(const DeflateSource& source, const FinalBlock& final, const Sink& out) {
  const uint64_t spare_bits = source.size * 8 - final.end;
  if (spare_bits >= 8) throw Error("bytes follow the end of the compressed data");
  std::string piece;
  for (uint64_t offset = final.start / 8; offset < source.size; offset += piece.size()) {
    piece.resize(std::min<uint64_t>(source.size - offset, 64 << 10));
    source.read(offset, piece.data(), piece.size());
    auto* bytes = reinterpret_cast<uint8_t*>(piece.data());
    if (offset == final.start / 8) bytes[0] &= ~(1U << (final.start % 8));
    if (offset + piece.size() == source.size) bytes[piece.size() - 1] &= 0xffU >> spare_bits;
    out(piece);
  }
  // An empty stored block pads to a byte. Its 3-bit header goes in the spare bits if they suffice.
  if (spare_bits > 0) out(spare_bits >= 3 ? "\0\0\xff\xff"sv : "\0\0\0\xff\xff"sv);
}

}  // namespace

void Checksum::update(Bytes bytes) {
  if (bytes.empty()) return;
  crc = libdeflate_crc32(crc, bytes.data(), bytes.size());
  size += bytes.size();
}

Sink Checksum::passing_to(Sink next, uint64_t limit) {
  return [this, next = std::move(next), limit](Bytes bytes) {
    update(bytes);
    if (size > limit) throw Error("the data is longer than its header says");
    next(bytes);
  };
}

void Checksum::append(const Checksum& next) {
  crc = static_cast<uint32_t>(crc32_combine(crc, next.crc, static_cast<z_off_t>(next.size)));
  size += next.size;
}

void inflate_and_reopen(const DeflateSource& source, const Sink& plain, const Sink& unchanged,
                        const Sink& changed) {
  copy_open_ended(source, BlockInflater(source, plain, unchanged).run(), changed);
}

void inflate_stream(const DeflateSource& source, const Sink& plain) {
  BlockInflater(source, plain, [](Bytes) {}).run();
}

Deflater::Deflater()
    : compressor_(libdeflate_alloc_compressor(kLevel), libdeflate_free_compressor) {
  if (!compressor_) throw std::bad_alloc();
}

void Deflater::open_ended(Bytes plain, const Sink& out) {
  // libdeflate is several times faster than zlib, but always ends its stream.
  const size_t bound = libdeflate_deflate_compress_bound(compressor_.get(), plain.size());
  // Only the part that is written takes memory.
  const Handle<void, std::free> closed(std::malloc(bound));
  if (!closed) throw std::bad_alloc();
  const size_t size = libdeflate_deflate_compress(compressor_.get(), plain.data(), plain.size(),
                                                  closed.get(), bound);
  inflate_and_reopen(
      ByteSource::in_memory({static_cast<const char*>(closed.get()), size}), [](Bytes) {}, out,
      out);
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
