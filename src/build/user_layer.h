#pragma once

#include "build/underlay.h"

namespace cudaimg {

/// The account of the spec's `user`, and its `workdir`. They come after the steps, which may make
/// either.
void add_user_layer(const BuildContext& context, Underlay& underlay, LayerGraph& graph);

}  // namespace cudaimg
