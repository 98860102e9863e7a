#pragma once

#include <unistd.h>

#include <span>

#include "archive/root.h"
#include "oci/image.h"
#include "store/cache.h"

namespace cudaimg {

/// Some layers, applied lowest first to one directory.
class UnpackedLayers {
 public:
  /// Unpacks into `directory`, which is empty. Only root can keep the files' owners.
  static UnpackedLayers into(const fs::path& directory, std::span<const Layer> layers,
                             bool keep_owners = geteuid() == 0);
  /// Unpacks into the cache, unless that has been done. Do not write to the result.
  static UnpackedLayers cached(const Cache& cache, std::span<const Layer> layers);

  Root root() const { return Root(directory_ / "root"); }

  /// The types, modes and owners that the layers gave their paths, whoever unpacked them.
  std::map<std::string, Entry> entries() const;

 private:
  explicit UnpackedLayers(fs::path directory) : directory_(std::move(directory)) {}
  fs::path directory_;
};

}  // namespace cudaimg
