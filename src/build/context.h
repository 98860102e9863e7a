#pragma once

#include "build/base_system.h"
#include "cuda/wheels.h"
#include "python/wheel_source.h"

namespace cudaimg {

/// What the layers of one image are made from. It outlives the graph's run.
struct BuildContext {
  const Spec& spec;
  const Lock& lock;
  const std::optional<LockedCuda>& cuda;
  const BaseSystem& base;
  const WheelSource& wheels;
  Compression compression;
  Workspace& workspace;
};

}  // namespace cudaimg
