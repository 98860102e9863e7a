#pragma once

#include "cuda/wheels.h"
#include "spec/spec.h"

namespace cudaimg {

/// The base's configuration, then cudaimg's variables, then the spec's.
RunConfig make_run_config(RunConfig base, const Spec& spec, const std::optional<LockedCuda>& cuda);

}  // namespace cudaimg
