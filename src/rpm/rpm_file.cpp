#include "rpm/rpm_file.h"

#include "archive/whiteout.h"
#include "base/text.h"
#include "os/signature.h"

namespace cudaimg {
namespace {

constexpr size_t kLeadSize = 96;
/// The size of a header's first record, and of each entry of its index.
constexpr size_t kRecordSize = 16;
constexpr size_t kDsaSignatureTag = 267;
constexpr size_t kRsaSignatureTag = 268;
constexpr size_t kDirectoryIndexesTag = 1116;
constexpr size_t kFileNamesTag = 1117;
constexpr size_t kDirectoriesTag = 1118;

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

struct Field {
  Bytes data;  ///< From the field's start to the header's end.
  size_t count = 0;
};

/// Empty if the header lacks the tag.
Field find_field(Bytes header, size_t tag) {
  const size_t data = data_start(header);
  for (size_t entry = kRecordSize; entry < data; entry += kRecordSize) {
    if (big_endian(header, entry) != tag) continue;
    return {header.substr(std::min(data + big_endian(header, entry + 8), header.size())),
            big_endian(header, entry + 12)};
  }
  return {};
}

std::vector<Bytes> texts_of(Field field) {
  std::vector<Bytes> texts;
  while (texts.size() < field.count && !field.data.empty())
    std::tie(texts.emplace_back(), field.data) = cut(field.data, '\0');
  return texts;
}

}  // namespace

RpmFile::RpmFile(const fs::path& rpm) {
  const File file = File::open(rpm);
  signatures_ = read_header(file, kLeadSize);
  header_ = read_header(file, kLeadSize + (signatures_.size() + 7) / 8 * 8);
}

void RpmFile::check_signature(const std::string& keys, const Cache& cache) const {
  for (const size_t tag : {kDsaSignatureTag, kRsaSignatureTag}) {
    const Field signature = find_field(signatures_, tag);
    if (signature.count == 0) continue;
    signed_text(header_, std::string(signature.data.substr(0, signature.count)), keys, cache,
                ExpiredKey::accepted);
    return;
  }
  throw Error("it is not signed");
}

void RpmFile::check_paths() const {
  const std::vector<Bytes> directories = texts_of(find_field(header_, kDirectoriesTag));
  const std::vector<Bytes> names = texts_of(find_field(header_, kFileNamesTag));
  const Bytes indexes = find_field(header_, kDirectoryIndexesTag).data;
  for (size_t i = 0; i < names.size(); ++i) {
    const size_t directory = big_endian(indexes, 4 * i);
    if (directory >= directories.size()) throw Error("its list of files is damaged");
    refuse_whiteout(clean_path(std::string(directories[directory]).append(names[i])));
  }
}

}  // namespace cudaimg
