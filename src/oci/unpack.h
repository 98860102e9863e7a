#pragma once

#include <span>

#include "archive/root.h"
#include "oci/image.h"
#include "store/cache.h"

namespace cudaimg {

/// Some layers, applied lowest first to one directory.
class UnpackedLayers {
 public:
  /// Unpacks into `directory`, which is empty. Root keeps the files' owners; others cannot.
  static UnpackedLayers into(const fs::path& directory, std::span<const Layer> layers);
  /// Unpacks into the cache, unless that has been done. Do not write to the result.
  static UnpackedLayers cached(const Cache& cache, std::span<const Layer> layers);

  Root root() const { return Root(directory_ / "root"); }

  /// The directories with the modes and owners that the layers gave them, whoever unpacked them.
  std::map<std::string, Entry> directories() const;

 private:
  explicit UnpackedLayers(fs::path directory) : directory_(std::move(directory)) {}
  fs::path directory_;
};

}  // namespace cudaimg
