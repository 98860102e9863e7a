#pragma once

#include "build/underlay.h"
#include "build/wheel_layers.h"

namespace cudaimg {

/// Adds the layers of `wheels` to the graph and to `underlay`, and then those that tie them
/// together: the virtual environment, /usr/local/cuda, the loader's cache and, with `compilers`,
/// nvcc.
void add_environment(const BuildContext& context, const WheelPins& wheels, bool compilers,
                     LayerGraph::Role role, Underlay& underlay, LayerGraph& graph);

}  // namespace cudaimg
