#pragma once

#include "build/graph.h"
#include "lock/lock.h"
#include "store/workspace.h"

namespace cudaimg {

/// The layers of /opt/conda. An old CUDA is not among them. They are the same on any base.
LayerGraph::Nodes add_conda_layers(const Lock& lock, LayerGraph& graph, Workspace& workspace);

}  // namespace cudaimg
