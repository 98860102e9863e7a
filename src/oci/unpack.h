#pragma once

#include <unistd.h>

#include <span>

#include "archive/reader.h"
#include "archive/root.h"
#include "oci/image.h"
#include "store/cache.h"

namespace cudaimg {

/// Hands a layer's tar archive to `read`, unless it is empty.
void read_layer(const Layer& layer, const std::function<void(ArchiveReader&)>& read);

/// Some layers, applied lowest first to one directory.
class UnpackedLayers {
 public:
  /// Unpacks into `directory`, which is empty. Only root can keep the files' owners.
  static UnpackedLayers into(const fs::path& directory, std::span<const Layer> layers,
                             bool keep_owners = geteuid() == 0);
  struct Form {
    bool keep_owners;
    bool upper;  ///< To lie over other layers in an overlay.
  };
  /// Unpacks into the cache, unless that has been done. Do not write to the result.
  static UnpackedLayers cached(const Cache& cache, std::span<const Layer> layers, Form form = {});

  /// Spares `cached` its work, by taking over the directory from which all of `layer` was captured.
  static void adopt(const Cache& cache, const Layer& layer, const fs::path& captured);

  /// False if the file system could not hold the marks for its deletions.
  bool stackable() const;

  Root root() const { return Root(directory_ / "root"); }

  /// The types, modes and owners that the layers gave their paths, whoever unpacked them. A hard
  /// link's are those of its target, whatever it says here.
  std::map<std::string, Entry> entries() const;

 private:
  explicit UnpackedLayers(fs::path directory) : directory_(std::move(directory)) {}
  void prepare_as_upper() const;

  fs::path directory_;
};

}  // namespace cudaimg
