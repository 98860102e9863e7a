#include "archive/gzip_writer.h"

#include <utility>

namespace cudaimg {
namespace {

using namespace std::literals;

constexpr size_t kChunkSize = 1 << 20;
constexpr Bytes kHeader = "\x1f\x8b\x08\0\0\0\0\0\0\xff"sv;  // No name, time or system.
constexpr Bytes kEmptyFinalBlock = "\x03\0"sv;

}  // namespace

GzipWriter::GzipWriter(Sink compressed, Sink plain, size_t threads)
    : compressed_(std::move(compressed)), plain_(std::move(plain)), threads_(threads) {
  compressed_(kHeader);
}

void GzipWriter::write(Bytes bytes) {
  plain_(bytes);
  total_.update(bytes);
  while (!bytes.empty()) {
    const Bytes part = bytes.substr(0, kChunkSize - pending_.size());
    pending_ += part;
    bytes.remove_prefix(part.size());
    if (pending_.size() == kChunkSize) compress_pending();
  }
}

Checksum GzipWriter::splice(const DeflateSource& source, uint64_t size_limit) {
  compress_pending();
  drain(0);
  Checksum checksum;
  inflate_and_reopen(source, checksum.passing_to(plain_, size_limit), compressed_);
  total_.append(checksum);
  return checksum;
}

void GzipWriter::finish() {
  compress_pending();
  drain(0);
  std::string trailer(kEmptyFinalBlock);
  append(trailer, total_.crc);
  append(trailer, static_cast<uint32_t>(total_.size));
  compressed_(trailer);
}

void GzipWriter::compress_pending() {
  if (pending_.empty()) return;
  drain(threads_ > 1 ? threads_ : 0);
  chunks_.push_back(
      std::async(threads_ > 1 ? std::launch::async : std::launch::deferred,
                 [chunk = std::exchange(pending_, {})] { return deflate_open_ended(chunk); }));
}

void GzipWriter::drain(size_t keep) {
  for (; chunks_.size() > keep; chunks_.pop_front()) compressed_(chunks_.front().get());
}

}  // namespace cudaimg
