#pragma once

#include "base/limits.h"

namespace cudaimg {

/// Holds an archive to the limits by what its headers declare, before any content is read.
class ArchiveTally {
 public:
  void add(size_t name_bytes, uint64_t size) {
    limit::kEntries.check(++entries_, "the archive");
    limit::kAllPaths.check(name_bytes_ += name_bytes, "the archive");
    size_ += std::min(size, limit::kUnpacked.most + 1);
    limit::kUnpacked.check(size_, "the archive's content");
  }

 private:
  uint64_t entries_ = 0;
  uint64_t name_bytes_ = 0;
  uint64_t size_ = 0;
};

}  // namespace cudaimg
