#pragma once

#include "build/context.h"
#include "python/wheel.h"

namespace cudaimg {

std::vector<LayerGraph::Node> add_wheel_layers(const BuildContext& context, LayerGraph& graph);

/// The files that these layers install, lowest layer first. Waits for them.
std::vector<InstalledFile> installed_files(const std::vector<LayerGraph::Node>& wheel_layers);

}  // namespace cudaimg
