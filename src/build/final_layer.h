#pragma once

#include "build/underlay.h"

namespace cudaimg {

/// /opt/cudaimg: the lock's pins, the list of packages and, in an image with CUDA, the test
/// kernels, the spec's own checks and their runner.
/// `wheels` is the part of `underlay` that is the locked wheels.
void add_final_layer(const BuildContext& context, const Underlay& wheels, const Underlay& underlay,
                     LayerGraph& graph);

}  // namespace cudaimg
