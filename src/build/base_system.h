#pragma once

#include "archive/file_tree.h"
#include "build/graph.h"
#include "lock/lock.h"
#include "oci/unpack.h"
#include "spec/spec.h"
#include "store/workspace.h"

namespace cudaimg {

FileTree tree_of(const std::vector<LayerContents>& layers);
/// The topmost copy of one of the files that a layer's contents keep; empty if there is none.
std::string kept_file(const std::vector<LayerContents>& layers, const std::string& path);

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
  /// These need no layer's bytes where its facts are known.
  const std::vector<LayerContents>& contents() const { return contents_.get(); }
  FileTree tree() const { return tree_of(contents()); }

  /// A layer that installs `pins` on `below`, or that holds a new system if there is nothing below.
  Layer install(OsPins pins, std::span<const Layer> below, Compression compression) const;

 private:
  const Spec& spec_;
  Workspace& workspace_;
  Compression compression_;
  Image inherited_;
  LayerGraph::Nodes nodes_;
  std::string identity_;
  std::string python_identity_;
  std::shared_future<UnpackedLayers> unpacked_;
  std::shared_future<std::vector<LayerContents>> contents_;
};

}  // namespace cudaimg
