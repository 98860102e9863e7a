#pragma once

#include "build/underlay.h"

namespace cudaimg {

/// The layer of what the spec's `build` keeps. `sources` are the layers of the source packages.
void add_kept_layer(const BuildContext& context,
                    const std::map<std::string, LayerGraph::Node>& sources, Underlay& underlay,
                    LayerGraph& graph);

/// For each of `verify.kernels`, a node whose facts are a tar file with the program, under its path
/// in the image.
LayerGraph::Nodes add_user_kernels(const BuildContext& context, LayerGraph& graph);

}  // namespace cudaimg
