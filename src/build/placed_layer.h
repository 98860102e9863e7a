#pragma once

#include <set>

#include "archive/file_tree.h"
#include "oci/layer_writer.h"
#include "rootfs/generated.h"
#include "store/cache.h"

namespace cudaimg {

/// A layer that adds files to a system and disturbs nothing else: paths follow the system's links,
/// and its directories keep their modes and owners.
class PlacedLayer {
 public:
  PlacedLayer(FileTree below, const Cache& cache, Compression compression, size_t threads)
      : tree_(std::move(below)), writer_(cache.blobs(), compression, threads) {}

  const FileTree& tree() const { return tree_; }
  /// A directory that exists stays as it is. Throws if a file and a directory meet.
  void add(Entry entry, const Content& content = {});
  void add(const GeneratedFiles& files);
  /// Makes a directory, or gives one that exists to `owner`.
  void give(const std::string& directory, Owner owner);
  [[nodiscard]] Layer finish() { return writer_.finish(); }

 private:
  /// Returns the resolved path of the directory, with a final slash unless it is the root.
  std::string enter(const std::string& directory);

  FileTree tree_;
  LayerWriter writer_;
  std::pair<std::string, std::string> entered_;
  std::set<std::string> added_;
};

}  // namespace cudaimg
