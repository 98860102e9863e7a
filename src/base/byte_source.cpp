#include "base/byte_source.h"

#include <memory>

namespace cudaimg {

ByteSource ByteSource::in_memory(Bytes bytes) {
  return {bytes.size(), [bytes](uint64_t offset, char* buffer, size_t count) {
            bytes.copy(buffer, count, offset);
          }};
}

ByteSource ByteSource::of_file(const fs::path& path) {
  const auto file = std::make_shared<File>(File::open(path));
  return {file->size(), [file](uint64_t offset, char* buffer, size_t count) {
            file->read_at(offset, buffer, count);
          }};
}

Pieces ByteSource::pieces() const {
  constexpr uint64_t kPiece = 128 << 10;
  return [source = *this, offset = uint64_t{0},
          buffer = std::string(std::min(size, kPiece), '\0')]() mutable {
    const size_t count = std::min<uint64_t>(buffer.size(), source.size - offset);
    source.read(offset, buffer.data(), count);
    offset += count;
    return Bytes(buffer.data(), count);
  };
}

}  // namespace cudaimg
