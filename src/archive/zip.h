#pragma once

#include <vector>

#include "archive/deflate.h"
#include "base/file.h"

namespace cudaimg {

struct ZipEntry {
  std::string name;
  bool deflated = false;  ///< Otherwise stored.
  bool executable = false;
  uint32_t unix_mode = 0;  ///< With the type; 0 if the archive has none.
  Checksum checksum;
  uint64_t compressed_size = 0;
  uint64_t header_offset = 0;

  /// Throws unless `actual` is this entry's checksum.
  void check(const Checksum& actual) const;
};

/// Reads a zip file from its central directory, and gives access to the compressed bytes, which
/// no general archive library does. Threads can share it.
class ZipReader {
 public:
  explicit ZipReader(const fs::path& path);

  /// The files, without directories, in the archive's order.
  const std::vector<ZipEntry>& entries() const { return entries_; }

  const std::vector<ZipEntry>& directories() const { return directories_; }

  /// The entry's bytes as the archive holds them. Valid while this reader lives.
  DeflateSource raw(const ZipEntry& entry) const;
  /// Where those bytes start in the file.
  uint64_t data_offset(const ZipEntry& entry) const;
  /// The content, checked against the CRC.
  void stream(const ZipEntry& entry, const Sink& sink) const;
  std::string read(const ZipEntry& entry) const;

 private:
  File file_;
  uint64_t directory_offset_ = 0;
  std::vector<ZipEntry> entries_;
  std::vector<ZipEntry> directories_;
};

}  // namespace cudaimg
