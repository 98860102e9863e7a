#pragma once

#include "archive/file_tree.h"
#include "build/graph.h"
#include "lock/lock.h"
#include "oci/unpack.h"
#include "rootfs/generated.h"
#include "spec/spec.h"
#include "store/workspace.h"

namespace cudaimg {

/// What the image is built on: a Debian layer in the graph, or an existing image with any packages
/// that are added to it, and the conda packages. Threads can share it.
class BaseSystem {
 public:
  BaseSystem(const Spec& spec, const Lock& lock, LayerGraph& graph, Workspace& workspace);

  /// The layers and configuration that exist before the graph runs.
  const Image& inherited() const { return inherited_; }
  /// Changes whenever the base's files may, or its Python may.
  const std::string& identity() const { return identity_; }
  const std::string& python_identity() const { return python_identity_; }

  /// These wait until the base is built.
  std::vector<Layer> layers() const;
  /// The files, for reading.
  Root root() const { return unpacked_.get().root(); }
  const FileTree& tree() const { return tree_.get(); }

  /// A layer that adds `files`, as a PlacedLayer.
  Layer layer_of(const GeneratedFiles& files) const;

 private:
  Workspace& workspace_;
  Compression compression_;
  Image inherited_;
  LayerGraph::Nodes nodes_;
  std::string identity_;
  std::string python_identity_;
  std::shared_future<UnpackedLayers> unpacked_;
  std::shared_future<FileTree> tree_;
};

/// Applies a layer to `tree`.
void add_to_tree(const Layer& layer, FileTree& tree);

}  // namespace cudaimg
