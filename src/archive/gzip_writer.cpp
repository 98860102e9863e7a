#include "archive/gzip_writer.h"

#include <utility>

namespace cudaimg {
namespace {

using namespace std::literals;

constexpr size_t kChunkSize = 1 << 20;
/// More would only wait for the hashes.
constexpr size_t kMostThreads = 8;
constexpr Bytes kHeader = "\x1f\x8b\x08\0\0\0\0\0\0\xff"sv;  // No name, time or system.
constexpr Bytes kEmptyFinalBlock = "\x03\0"sv;

}  // namespace

GzipWriter::GzipWriter(Sink compressed, Sink plain, size_t threads)
    : compressed_(std::move(compressed)),
      plain_(std::move(plain)),
      chunks_(threads > 1 ? std::min(threads, kMostThreads) + 1 : 1) {
  compressed_(kHeader);
}

void GzipWriter::write(Bytes bytes) {
  plain_(bytes);
  total_.update(bytes);
  while (!bytes.empty()) {
    std::string& pending = chunk(started_).plain;
    const Bytes part = bytes.substr(0, kChunkSize - pending.size());
    pending += part;
    bytes.remove_prefix(part.size());
    if (pending.size() == kChunkSize)
      compress_pending(chunks_.size() > 1 ? std::launch::async : std::launch::deferred);
  }
}

Checksum GzipWriter::splice(const DeflateSource& source, uint64_t size_limit, const Sink& copied) {
  compress_pending(std::launch::deferred);
  drain(0);
  Checksum checksum;
  inflate_and_reopen(source, checksum.passing_to(plain_, size_limit), copied ? copied : compressed_,
                     compressed_);
  total_.append(checksum);
  return checksum;
}

void GzipWriter::finish() {
  compress_pending(std::launch::deferred);
  drain(0);
  std::string trailer(kEmptyFinalBlock);
  append(trailer, total_.crc);
  append(trailer, static_cast<uint32_t>(total_.size));
  compressed_(trailer);
}

GzipWriter::Chunk& GzipWriter::chunk(size_t number) {
  std::optional<Chunk>& place = chunks_[number % chunks_.size()];
  if (!place) place.emplace().plain.reserve(kChunkSize);
  return *place;
}

void GzipWriter::compress_pending(std::launch launch) {
  Chunk& next = chunk(started_);
  if (next.plain.empty()) return;
  next.done = std::async(launch, [&next] {
    next.deflater.open_ended(next.plain, [&](Bytes bytes) { next.deflated += bytes; });
  });
  ++started_;
  drain(chunks_.size() - 1);
}

void GzipWriter::drain(size_t keep) {
  for (; started_ - written_ > keep; ++written_) {
    Chunk& oldest = chunk(written_);
    oldest.done.get();
    compressed_(oldest.deflated);
    oldest.plain.clear();
    oldest.deflated.clear();
  }
  if (keep == 0) started_ = written_ = 0;
}

}  // namespace cudaimg
