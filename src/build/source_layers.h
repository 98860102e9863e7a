#pragma once

#include "build/underlay.h"
#include "lock/choose_packages.h"
#include "python/source_location.h"

namespace cudaimg {

/// The lock holds no login, but the spec may.
SourceLocation location_of(const SourcePin& pin, const BuildContext& context);

/// Asks a source package's build backend for its metadata.
Inspection inspect_source(const BuildContext& context, const SourcePin& pin, LayerGraph& graph);

/// A layer for each source package, which is built into a wheel first.
std::map<std::string, LayerGraph::Node> add_source_layers(const BuildContext& context,
                                                          Underlay& underlay, LayerGraph& graph);

}  // namespace cudaimg
