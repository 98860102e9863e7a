#pragma once

#include <map>

#include "store/cache.h"

namespace cudaimg {

struct DiskUse {
  uint64_t entries = 0;
  uint64_t bytes = 0;
};

/// For each of Cache::kParts.
std::map<std::string, DiskUse> measure(const Cache& cache);

struct Pruned {
  DiskUse removed;
  DiskUse kept;
};

/// Removes what killed builds have left, and then the entries that have been unused for longest:
/// until the rest fit in `limit` bytes, or without one, those unused for 30 days. Whatever a
/// running cudaimg may rely on stays.
Pruned prune(const Cache& cache, std::optional<uint64_t> limit);

}  // namespace cudaimg
