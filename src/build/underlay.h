#pragma once

#include "build/context.h"
#include "build/placed_layer.h"
#include "rootfs/system.h"

namespace cudaimg {

/// The layers that a new one will lie on, with the places where each has files. A layer that
/// depends only on those near it is not rebuilt when the others are.
class Underlay {
 public:
  explicit Underlay(const BuildContext& context) : context_(context) {}

  /// `places` are absolute. `shape` changes whenever the layer's directories, links or accounts
  /// may; the default is its key.
  void add(const LayerGraph::Node& node, const Strings& places, const std::string& shape = {});
  void add(const LayerGraph::Nodes& nodes, const Strings& places);
  /// The base, and the layers with files above or below one of `places`.
  Underlay near(const Strings& places) const;

  /// The inputs of a layer that depends on all the bytes below it, or only on their shape.
  Strings keys() const;
  Strings shapes() const;

  /// These wait for the layers.
  std::vector<Layer> layers() const;
  PlacedLayer new_layer(size_t threads = 1) const;
  std::vector<LayerContents> contents() const;  ///< Abridged.
  /// As find_account.
  Account find(const std::string& user) const;

 private:
  struct Part {
    LayerGraph::Node node;
    Strings places;
    std::string shape;
  };
  LayerGraph::Nodes nodes() const;

  const BuildContext& context_;
  std::vector<Part> parts_;
};

}  // namespace cudaimg
