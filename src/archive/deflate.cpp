#include "archive/deflate.h"

#include <isa-l/igzip_lib.h>
#include <libdeflate.h>
#include <zlib.h>

#include <algorithm>
#include <array>

#include "base/handle.h"

namespace cudaimg {
namespace {

using namespace std::literals;

constexpr size_t kBufferSize = 128 << 10;
constexpr int kLevel = 5;

/// The final block is looked for among a stream's last bytes.
constexpr uint64_t kTail = 128 << 10;

class Buffer {
 public:
  uint8_t* data() const { return reinterpret_cast<uint8_t*>(bytes_->data()); }
  Bytes first(size_t size) const { return {bytes_->data(), size}; }

  /// Reads as much of the source from `offset` as fits, and returns how much that is.
  uint32_t fill(const DeflateSource& source, uint64_t offset) const {
    if (offset >= source.size) throw Error("the compressed data ends too early");
    const size_t count = std::min<uint64_t>(kBufferSize, source.size - offset);
    source.read(offset, bytes_->data(), count);
    return static_cast<uint32_t>(count);
  }

 private:
  using Storage = std::array<char, kBufferSize>;
  std::unique_ptr<Storage> bytes_ = std::make_unique_for_overwrite<Storage>();
};

/// Inflates with ISA-L, which is up to twice as fast as zlib but does not stop between blocks.
/// Returns the bit offset of a block near the end, or else of an earlier one.
///
/// A block's start shows only when the input runs out inside its header, so the tail is fed in
/// small steps until that happens.
uint64_t inflate_quickly(const DeflateSource& source, const Sink& plain) {
  constexpr uint32_t kSmallStep = 8;
  const auto state = std::make_unique_for_overwrite<inflate_state>();
  isal_inflate_init(state.get());
  const Buffer input;
  const Buffer output;
  const uint64_t tail = source.size - std::min(source.size, kTail);
  uint64_t block_start = 0;
  uint64_t fed = 0;
  uint32_t buffered = 0;
  while (state->block_state != ISAL_BLOCK_FINISH) {
    if (buffered == 0) {
      buffered = input.fill(source, fed);
      state->next_in = input.data();
    }
    uint64_t step = buffered;
    if (fed < tail) {
      step = std::min(step, tail - fed);
    } else if (tail > 0 && block_start < tail * 8 && state->bfinal == 0) {
      step = std::min<uint64_t>(step, kSmallStep);
    }
    state->avail_in = static_cast<uint32_t>(step);
    buffered -= state->avail_in;
    fed += step;
    do {
      state->next_out = output.data();
      state->avail_out = kBufferSize;
      if (isal_inflate(state.get()) < 0) throw Error("the compressed data is damaged");
      plain(output.first(kBufferSize - state->avail_out));
    } while (state->block_state != ISAL_BLOCK_FINISH &&
             (state->avail_in > 0 || state->avail_out == 0));
    if (state->block_state == ISAL_BLOCK_HDR) {
      block_start = (fed - static_cast<uint64_t>(state->tmp_in_size)) * 8 -
                    static_cast<uint64_t>(state->read_in_length);
    }
  }
  return block_start;
}

/// Bit offsets in a deflate stream.
struct FinalBlock {
  uint64_t start;
  uint64_t end;
};

/// Inflates with zlib, which stops after each block, from the block at bit `start` to the end.
/// `plain` gets the right bytes only if `start` is 0.
FinalBlock find_final_block(const DeflateSource& source, uint64_t start, const Sink& plain) {
  constexpr unsigned kInFinalBlock = 64;
  constexpr unsigned kAtBoundary = 128;
  z_stream stream{};
  if (inflateInit2(&stream, -MAX_WBITS) != Z_OK) throw std::bad_alloc();
  const Handle<z_stream, inflateEnd> release(&stream);
  const Buffer input;
  const Buffer output;
  uint64_t fed = start / 8;
  if (start > 0) {
    static constexpr std::array<Bytef, 1 << MAX_WBITS> kAnyHistory{};
    inflateSetDictionary(&stream, kAnyHistory.data(), kAnyHistory.size());
    input.fill(source, fed++);
    inflatePrime(&stream, 8 - static_cast<int>(start % 8), *input.data() >> (start % 8));
  }
  for (;;) {
    stream.next_out = output.data();
    stream.avail_out = kBufferSize;
    const int status = inflate(&stream, Z_BLOCK);
    if (status != Z_OK && status != Z_BUF_ERROR) throw Error("the compressed data is damaged");
    plain(output.first(kBufferSize - stream.avail_out));
    const auto flags = static_cast<unsigned>(stream.data_type);
    if ((flags & kAtBoundary) != 0) {
      const uint64_t here = (fed - stream.avail_in) * 8 - (flags & 63U);
      if ((flags & kInFinalBlock) != 0) return {start, here};
      start = here;
    } else if (stream.avail_in == 0 && stream.avail_out > 0) {
      stream.avail_in = input.fill(source, fed);
      stream.next_in = input.data();
      fed += stream.avail_in;
    }
  }
}

void copy_open_ended(const DeflateSource& source, const FinalBlock& final, const Sink& out) {
  const uint64_t spare_bits = source.size * 8 - final.end;
  if (spare_bits >= 8) throw Error("bytes follow the end of the compressed data");
  const Buffer buffer;
  for (uint64_t offset = 0; offset < source.size;) {
    const size_t count = buffer.fill(source, offset);
    // A block's first bit says whether it is the final one.
    if (const uint64_t at = final.start / 8 - offset; at < count) {
      buffer.data()[at] &= ~(1U << (final.start % 8));
    }
    offset += count;
    if (offset == source.size) buffer.data()[count - 1] &= 0xffU >> spare_bits;
    out(buffer.first(count));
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

void inflate_and_reopen(const DeflateSource& source, const Sink& plain, const Sink& open_ended) {
  const FinalBlock final =
      source.size <= 2 * kTail
          ? find_final_block(source, 0, plain)
          : find_final_block(source, inflate_quickly(source, plain), [](Bytes) {});
  copy_open_ended(source, final, open_ended);
}

void inflate_stream(const DeflateSource& source, const Sink& plain) {
  inflate_quickly(source, plain);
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
