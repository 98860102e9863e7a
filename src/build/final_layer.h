#pragma once

#include "build/context.h"

namespace cudaimg {

/// /opt/cudaimg: the lock's pins, the list of packages and, in an image with CUDA, the test
/// kernels, the spec's own checks and their runner.
void add_final_layer(const BuildContext& context, LayerGraph& graph);

}  // namespace cudaimg
