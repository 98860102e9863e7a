#pragma once

#include "oci/unpack.h"
#include "store/workspace.h"

namespace cudaimg {

/// Layers, unpacked in the cache as the directories of an overlay.
class LayerStack {
 public:
  /// Throws Error with Exit::faulty_image if a layer is damaged. Only root can keep the owners.
  LayerStack(std::span<const Layer> layers, bool keep_owners, Workspace& workspace);

  /// Lowest first. Empty if the cache's file system cannot express the layers' deletions.
  std::vector<fs::path> directories() const;
  /// Where the topmost thing at `path` is on the host.
  std::optional<fs::path> holder_of(std::string_view path) const;
  bool has(std::string_view path) const { return holder_of(path).has_value(); }
  /// The topmost file at `path`; empty if there is none.
  std::string read(std::string_view path) const;
  /// As UnpackedLayers::entries.
  std::map<std::string, Entry> entries() const;

 private:
  std::vector<std::optional<UnpackedLayers>> parts_;
};

}  // namespace cudaimg
