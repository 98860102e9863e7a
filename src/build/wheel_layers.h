#pragma once

#include "build/context.h"

namespace cudaimg {

/// The layers of some wheels.
struct WheelLayers {
  LayerGraph::Nodes all;
  LayerGraph::Nodes nvidia;  ///< Those among them that hold CUDA.
};

WheelLayers add_wheel_layers(const BuildContext& context, const WheelPins& pins,
                             LayerGraph::Role role, LayerGraph& graph);

/// The layer of a package whose wheel is the facts of `wheel`.
LayerGraph::Node add_built_wheel_layer(const BuildContext& context, const PackageMetadata& package,
                                       const LayerGraph::Node& wheel, LayerGraph& graph);

}  // namespace cudaimg
