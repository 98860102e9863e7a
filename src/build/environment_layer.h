#pragma once

#include "build/context.h"

namespace cudaimg {

/// The small layer that ties the others together: the virtual environment, /usr/local/cuda, the
/// loader's cache, the user's account and the working directory. Its facts are the warnings about
/// the merged files.
LayerGraph::Node add_environment_layer(const BuildContext& context,
                                       const std::vector<LayerGraph::Node>& wheel_layers,
                                       LayerGraph& graph);

}  // namespace cudaimg
