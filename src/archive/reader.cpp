#include "archive/reader.h"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/core.h>

#include <algorithm>

#include "archive/gunzip.h"
#include "base/byte_source.h"
#include "base/tasks.h"

namespace cudaimg {
namespace {

EntryType type_of(archive_entry* entry) {
  if (archive_entry_hardlink(entry) != nullptr) return EntryType::hard_link;
  switch (archive_entry_filetype(entry)) {
    case AE_IFDIR:
      return EntryType::directory;
    case AE_IFLNK:
      return EntryType::symlink;
    case AE_IFIFO:
      return EntryType::fifo;
    case AE_IFCHR:
    case AE_IFBLK:
      return EntryType::device;
    default:
      return EntryType::file;
  }
}

std::string text_of(const char* text) {
  if (text == nullptr) throw Error("the archive has an entry with an unreadable name");
  return text;
}

}  // namespace

ArchiveReader::ArchiveReader(Pieces source, Format format)
    : source_(gunzipped(std::move(source))), archive_(archive_read_new(), archive_read_free) {
  archive* reader = archive_.get();

  archive_read_support_filter_bzip2(reader);
  archive_read_support_filter_xz(reader);
  archive_read_support_filter_zstd(reader);
  if (format == Format::tar) archive_read_support_format_tar(reader);
  if (format == Format::ar) archive_read_support_format_ar(reader);
  if (format == Format::rpm) {
    archive_read_support_filter_rpm(reader);
    archive_read_support_filter_gzip(reader);  // The payload follows a header.
    archive_read_support_format_cpio(reader);
  }
  if (format == Format::bare) archive_read_support_format_raw(reader);
  archive_read_support_format_empty(reader);

  const auto pull = [](archive* /*reader*/, void* context, const void** data) -> la_ssize_t {
    auto& self = *static_cast<ArchiveReader*>(context);
    try {
      const Bytes bytes = self.source_();
      *data = bytes.data();
      return static_cast<la_ssize_t>(bytes.size());
    } catch (...) {
      self.source_failure_ = std::current_exception();
      return ARCHIVE_FATAL;
    }
  };
  check(archive_read_open(reader, this, nullptr, pull, nullptr));
}

ArchiveReader::ArchiveReader(const fs::path& path, Format format)
    : ArchiveReader(file_source(path), format) {}

void ArchiveReader::check(long status) {
  if (source_failure_) std::rethrow_exception(source_failure_);
  // The warning says that a name is not in the locale's character set. Its bytes are kept.
  if (status >= 0 || status == ARCHIVE_WARN) return;
  const char* reason = archive_error_string(archive_.get());
  throw Error(fmt::format("the archive is damaged: {}", reason == nullptr ? "no reason" : reason));
}

std::optional<Entry> ArchiveReader::next() {
  archive_entry* header = nullptr;
  const int status = archive_read_next_header(archive_.get(), &header);
  check(status);
  if (status == ARCHIVE_EOF) return std::nullopt;
  Entry entry{.path = clean_path(text_of(archive_entry_pathname(header))),
              .type = type_of(header),
              .mode = archive_entry_perm(header),
              .size = static_cast<uint64_t>(archive_entry_size(header)),
              .owner = {static_cast<uint32_t>(archive_entry_uid(header)),
                        static_cast<uint32_t>(archive_entry_gid(header))},
              .time = archive_entry_mtime(header)};
  if (entry.type == EntryType::symlink) entry.target = text_of(archive_entry_symlink(header));
  if (entry.type == EntryType::hard_link) entry.target = clean_path(archive_entry_hardlink(header));
  limit::kPath.check(entry.target.size(), "a link's target");
  tally_.add(entry.path.size() + entry.target.size(), entry.size);
  expanded_.resize(archive_entry_sparse_count(header) > 0 ? 256 << 10 : 0);
  return entry;
}

Bytes ArchiveReader::read() {
  throw_if_cancelled();
  if (!expanded_.empty()) {
    const la_ssize_t count = archive_read_data(archive_.get(), expanded_.data(), expanded_.size());
    if (count < 0) check(ARCHIVE_FATAL);
    return {expanded_.data(), static_cast<size_t>(count)};
  }
  const void* data = nullptr;
  size_t size = 0;
  for (la_int64_t offset = 0; size == 0;) {
    const int status = archive_read_data_block(archive_.get(), &data, &size, &offset);
    if (status == ARCHIVE_EOF) return {};
    if (status != ARCHIVE_OK) check(ARCHIVE_FATAL);
  }
  return {static_cast<const char*>(data), size};
}

void ArchiveReader::stream(const Sink& sink) {
  for (Bytes bytes = read(); !bytes.empty(); bytes = read()) sink(bytes);
}

std::string ArchiveReader::read_all() {
  return cudaimg::read_all([&](const Sink& sink) { stream(sink); });
}

void decompress(Pieces source, const Sink& sink) {
  ArchiveReader reader(std::move(source), ArchiveReader::Format::bare);
  if (reader.next()) reader.stream(sink);
}

std::string decompress(Pieces source) {
  return read_all([&](const Sink& sink) { decompress(std::move(source), sink); });
}

Pieces memory_source(Bytes bytes) {
  return [bytes]() mutable { return std::exchange(bytes, {}); };
}

Pieces file_source(const fs::path& path) {
  return ByteSource::of_file(path).pieces();
}

}  // namespace cudaimg
