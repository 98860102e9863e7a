#pragma once

#include <exception>
#include <optional>

#include "archive/entry.h"
#include "archive/tally.h"
#include "base/file.h"

struct archive;

namespace cudaimg {

/// Reads a tar or ar archive, an RPM's files, or a bare compressed stream, in any common
/// compression.
class ArchiveReader {
 public:
  enum class Format { tar, ar, rpm, bare };
  /// Returns the next piece of the input, valid until the next call; empty at the end.
  using Source = std::function<Bytes()>;

  ArchiveReader(Source source, Format format);
  ArchiveReader(const fs::path& path, Format format);
  ArchiveReader(const ArchiveReader&) = delete;
  ArchiveReader& operator=(const ArchiveReader&) = delete;

  std::optional<Entry> next();
  /// The next piece of the current entry; empty at its end.
  Bytes read();
  void stream(const Sink& sink);
  std::string read_all();

 private:
  void check(long status);

  Source source_;
  ArchiveTally tally_;
  std::exception_ptr source_failure_;
  std::string buffer_ = std::string(256 << 10, '\0');
  std::unique_ptr<archive, int (*)(archive*)> archive_;
};

/// Reads bytes that outlive the reader.
ArchiveReader::Source memory_source(Bytes bytes);

/// Streams what `source` holds, decompressed if it is compressed.
void decompress(ArchiveReader::Source source, const Sink& sink);

/// The same, into memory.
std::string decompress(ArchiveReader::Source source);

/// Reads `path` from its start.
ArchiveReader::Source file_source(const fs::path& path);

}  // namespace cudaimg
