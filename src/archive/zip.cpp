#include "archive/zip.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>

#include "archive/tally.h"

namespace cudaimg {
namespace {

constexpr Bytes kLocalHeader = "PK\3\4";
constexpr Bytes kCentralHeader = "PK\1\2";
constexpr Bytes kEndRecord = "PK\5\6";
constexpr Bytes kZip64Locator = "PK\6\7";
constexpr Bytes kZip64EndRecord = "PK\6\6";
constexpr uint32_t kInZip64 = UINT32_MAX;
constexpr unsigned kEncrypted = 1;
constexpr unsigned kHasDataDescriptor = 8;
constexpr uint16_t kStored = 0;
constexpr uint16_t kDeflated = 8;

struct Directory {
  uint64_t count;
  uint64_t size;
  uint64_t offset;
};

Directory find_directory(const File& file) {
  constexpr size_t kLocatorSize = 20;
  constexpr size_t kLongestTail = kLocatorSize + 22 + UINT16_MAX;
  const size_t length = std::min<uint64_t>(file.size(), kLongestTail);
  const std::string tail = file.read_at(file.size() - length, length);
  const size_t end = tail.rfind(kEndRecord, length - std::min<size_t>(length, 22));
  if (end == std::string::npos) throw Error("it is not a zip file, or it is cut short");

  if (end >= kLocatorSize && Bytes(tail).substr(end - kLocatorSize).starts_with(kZip64Locator)) {
    const std::string record = file.read_at(load<uint64_t>(tail, end - 12), 56);
    if (!record.starts_with(kZip64EndRecord)) throw Error("its zip64 record is missing");
    return {load<uint64_t>(record, 32), load<uint64_t>(record, 40), load<uint64_t>(record, 48)};
  }
  return {load<uint16_t>(tail, end + 10), load<uint32_t>(tail, end + 12),
          load<uint32_t>(tail, end + 16)};
}

/// Replaces the fields that overflowed with their values from the zip64 extra field.
void apply_zip64(Bytes extra, ZipEntry& entry) {
  for (size_t at = 0; at + 4 <= extra.size(); at += 4 + load<uint16_t>(extra, at + 2)) {
    if (load<uint16_t>(extra, at) != 1) continue;
    const Bytes values = extra.substr(at + 4, load<uint16_t>(extra, at + 2));
    size_t next = 0;
    for (uint64_t* field : {&entry.checksum.size, &entry.compressed_size, &entry.header_offset}) {
      if (*field == kInZip64) *field = load<uint64_t>(values, 8 * next++);
    }
    return;
  }
}

/// Parses the record at the start of `records`, and removes it.
ZipEntry take_entry(Bytes& records) {
  constexpr size_t kFixedSize = 46;
  if (!records.starts_with(kCentralHeader)) throw Error("its zip directory is damaged");
  const size_t name_size = load<uint16_t>(records, 28);
  const size_t extra_size = load<uint16_t>(records, 30);
  const size_t total = kFixedSize + name_size + extra_size + load<uint16_t>(records, 32);
  if (total > records.size()) throw Error("its zip directory is cut short");

  const auto method = load<uint16_t>(records, 10);
  const uint32_t mode = load<uint32_t>(records, 38) >> 16U;
  ZipEntry entry{.name = std::string(records.substr(kFixedSize, name_size)),
                 .deflated = method == kDeflated,
                 .executable = (mode & 0111U) != 0 && !S_ISLNK(mode),
                 .unix_mode = mode,
                 .checksum = {load<uint32_t>(records, 24), load<uint32_t>(records, 16)},
                 .compressed_size = load<uint32_t>(records, 20),
                 .header_offset = load<uint32_t>(records, 42)};
  apply_zip64(records.substr(kFixedSize + name_size, extra_size), entry);
  if ((load<uint16_t>(records, 8) & kEncrypted) != 0) {
    throw Error(fmt::format("`{}` is encrypted", entry.name));
  }
  if (method != kStored && method != kDeflated) {
    throw Error(
        fmt::format("`{}` uses zip compression method {}, not deflate", entry.name, method));
  }
  records.remove_prefix(total);
  return entry;
}

}  // namespace

void ZipEntry::check(const Checksum& actual) const {
  if (actual != checksum) throw Error("its content does not match its CRC and size");
}

ZipReader::ZipReader(const fs::path& path) : file_(File::open(path)) {
  const Directory directory = find_directory(file_);
  if (directory.offset > file_.size() || directory.size > file_.size() - directory.offset) {
    throw Error("its zip directory lies outside the file");
  }
  limit::kEntries.check(directory.count, "the archive");
  limit::kAllPaths.check(directory.size, "the archive");
  directory_offset_ = directory.offset;
  const std::string bytes = file_.read_at(directory.offset, directory.size);
  Bytes records = bytes;
  ArchiveTally tally;
  // Entries that share their bytes could unpack to any size.
  uint64_t unclaimed = directory.offset;
  for (uint64_t i = 0; i < directory.count; ++i) {
    ZipEntry entry = take_entry(records);
    tally.add(entry.name.size(), entry.checksum.size);
    if (entry.compressed_size > unclaimed) throw Error("its entries overlap");
    unclaimed -= entry.compressed_size;
    (entry.name.ends_with('/') ? directories_ : entries_).push_back(std::move(entry));
  }
  if (!records.empty()) throw Error("its zip directory holds more entries than it counts");
}

uint64_t ZipReader::data_offset(const ZipEntry& entry) const {
  constexpr size_t kFixedSize = 30;
  const std::string header = file_.read_at(entry.header_offset, kFixedSize + entry.name.size());
  const bool crc_follows = (load<uint16_t>(header, 6) & kHasDataDescriptor) != 0;
  const auto states = [&](size_t at, uint64_t size) {
    return load<uint32_t>(header, at) == size || load<uint32_t>(header, at) == kInZip64;
  };
  const bool same_content = load<uint32_t>(header, 14) == entry.checksum.crc &&
                            states(18, entry.compressed_size) && states(22, entry.checksum.size);
  const uint64_t offset = entry.header_offset + header.size() + load<uint16_t>(header, 28);
  if (!header.starts_with(kLocalHeader) || load<uint16_t>(header, 26) != entry.name.size() ||
      !header.ends_with(entry.name) ||
      load<uint16_t>(header, 8) != (entry.deflated ? kDeflated : kStored) ||
      (!crc_follows && !same_content) || offset > directory_offset_ ||
      entry.compressed_size > directory_offset_ - offset) {
    throw Error("its header disagrees with the zip directory");
  }
  return offset;
}

DeflateSource ZipReader::raw(const ZipEntry& entry) const {
  return {entry.compressed_size,
          [this, start = data_offset(entry)](uint64_t offset, char* buffer, size_t size) {
            file_.read_at(start + offset, buffer, size);
          }};
}

void ZipReader::stream(const ZipEntry& entry, const Sink& sink) const {
  constexpr uint64_t kFitsInMemory = 1 << 20;
  Checksum actual;
  const Sink checked = actual.passing_to(sink, entry.checksum.size);
  if (!entry.deflated) {
    file_.stream(data_offset(entry), entry.compressed_size, checked);
  } else if (std::max(entry.checksum.size, entry.compressed_size) <= kFitsInMemory) {
    checked(inflate_whole(file_.read_at(data_offset(entry), entry.compressed_size),
                          entry.checksum.size));
  } else {
    inflate_stream(raw(entry), checked);
  }
  entry.check(actual);
}

std::string ZipReader::read(const ZipEntry& entry) const {
  std::string content;
  with_context(fmt::format("cannot read `{}`", entry.name), [&] {
    limit::kMemberInMemory.check(entry.checksum.size, "it");
    stream(entry, [&](Bytes bytes) { content += bytes; });
  });
  return content;
}

}  // namespace cudaimg
