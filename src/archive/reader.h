#pragma once

#include <exception>
#include <optional>

#include "archive/entry.h"
#include "archive/tally.h"
#include "base/byte_source.h"

struct archive;

namespace cudaimg {

/// Reads a tar or ar archive, an RPM's files, or a bare compressed stream, in any common
/// compression.
class ArchiveReader {
 public:
  enum class Format { tar, ar, rpm, bare };

  ArchiveReader(Pieces source, Format format);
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

  Pieces source_;
  ArchiveTally tally_;
  std::exception_ptr source_failure_;
  /// Empty unless the entry is sparse. Others are read without a copy.
  std::string expanded_;
  std::unique_ptr<archive, int (*)(archive*)> archive_;
};

/// Reads bytes that outlive the reader.
Pieces memory_source(Bytes bytes);

/// Streams what `source` holds, decompressed if it is compressed.
void decompress(Pieces source, const Sink& sink);

/// The same, into memory.
std::string decompress(Pieces source);

/// Reads `path` from its start.
Pieces file_source(const fs::path& path);

}  // namespace cudaimg
