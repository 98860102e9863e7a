#pragma once

#include "build/base_system.h"
#include "build/options.h"
#include "cuda/wheels.h"
#include "files/ignore.h"
#include "python/wheel_source.h"

namespace cudaimg {

/// What the layers of one image are made from. It outlives the graph's run.
struct BuildContext {
  /// Adds the base's layers to `graph`.
  BuildContext(const Spec& described, const Lock& locked, const BuildOptions& given,
               LayerGraph& graph, Workspace& shared)
      : spec(described),
        lock(locked),
        options(given),
        workspace(shared),
        base(spec, lock, graph, workspace),
        wheels(spec.pip, spec.directory, lock.wheel_target(), workspace) {}

  /// What copies of the project's files leave out.
  IgnoreRules ignored() const {
    std::vector<fs::path> outputs = options.outputs;
    outputs.insert(outputs.end(), {spec.lock_file(), workspace.cache().directory()});
    for (const std::string& secret : options.secrets) outputs.emplace_back(cut(secret, '=').second);
    return {spec.directory, outputs};
  }

  const Spec& spec;
  const Lock& lock;
  const BuildOptions& options;
  Workspace& workspace;
  std::optional<LockedCuda> cuda = lock.cuda();
  BaseSystem base;
  WheelSource wheels;
};

}  // namespace cudaimg
