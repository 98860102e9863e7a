#pragma once

#include "build/underlay.h"
#include "sandbox/stage.h"

namespace cudaimg {

/// How a stage runs a step, apart from its variables and directory.
Stage::Command command_for(const Step& step, const BuildContext& context);
/// What a step's result depends on. The values of its secrets are no part of that.
std::string step_identity(const Step& step);

/// A layer for each of the spec's `run` steps, with what it changes.
void add_step_layers(const BuildContext& context, Underlay& underlay, LayerGraph& graph);

}  // namespace cudaimg
