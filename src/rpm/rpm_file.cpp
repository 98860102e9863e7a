#include "rpm/rpm_file.h"

#include "os/signature.h"

namespace cudaimg {
namespace {

constexpr size_t kLeadSize = 96;
/// The size of a header's first record, and of each entry of its index.
constexpr size_t kRecordSize = 16;
constexpr size_t kDsaSignatureTag = 267;
constexpr size_t kRsaSignatureTag = 268;

size_t big_endian(Bytes bytes, size_t offset) {
  return __builtin_bswap32(load<uint32_t>(bytes, offset));
}

/// A header is a count, a size, that many index entries, and the data that they point into.
size_t data_start(Bytes header) {
  return kRecordSize * (1 + big_endian(header, 8));
}

std::string read_header(const File& file, uint64_t offset) {
  const std::string start = file.read_at(offset, kRecordSize);
  const size_t size = data_start(start) + big_endian(start, 12);
  if (!start.starts_with("\x8e\xad\xe8") || offset + size > file.size())
    throw Error("it is not an RPM package");
  return file.read_at(offset, size);
}

}  // namespace

void check_rpm_signature(const fs::path& rpm, const std::string& keys, const Cache& cache) {
  const File file = File::open(rpm);
  const std::string signatures = read_header(file, kLeadSize);
  const size_t data = data_start(signatures);
  for (size_t entry = kRecordSize; entry < data; entry += kRecordSize) {
    const size_t tag = big_endian(signatures, entry);
    if (tag != kDsaSignatureTag && tag != kRsaSignatureTag) continue;
    signed_text(read_header(file, kLeadSize + (signatures.size() + 7) / 8 * 8),
                signatures.substr(data + big_endian(signatures, entry + 8),
                                  big_endian(signatures, entry + 12)),
                keys, cache);
    return;
  }
  throw Error("it is not signed");
}

}  // namespace cudaimg
