#pragma once

#include "build/underlay.h"

namespace cudaimg {

/// A node whose facts are the findings about everything in `underlay`.
LayerGraph::Node add_check(const BuildContext& context, RunConfig config, const Underlay& underlay,
                           LayerGraph& graph);

}  // namespace cudaimg
