#pragma once

#include "lock/choose_conda.h"
#include "lock/lock.h"
#include "python/wheel_source.h"

namespace cudaimg {

/// What a source package's build backend answers.
struct Inspection {
  /// Nothing until its stage has `needs`, and compilers if it is `compiled`.
  std::optional<PackageMetadata> metadata;
  Strings needs = {};
  bool compiled = false;
  bool has_kernels = false;
};
/// Asks a source package, in a stage with what the unfinished lock has.
using Inspector = std::function<Inspection(const Lock&, const SourcePin&)>;

/// Resolves the source's requirements with CUDA into the wheels and sources of `lock`, which has
/// the system already.
void choose_packages(const Spec& spec, const CondaChoice& conda, const Lock& previous,
                     const Inspector& inspector, WheelSource& source, Lock& lock,
                     Workspace& workspace);

}  // namespace cudaimg
