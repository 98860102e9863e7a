#pragma once

#include "lock/lock.h"
#include "spec/spec.h"
#include "store/workspace.h"

namespace cudaimg {

/// What conda-forge contributes to an image, and what that means for the wheels.
struct CondaChoice {
  FilePins pins;
  /// The spec's, with the libraries that conda's packages need. The wheels provide those.
  CudaRequest cuda;
  /// The Python packages among `pins`, which no wheel may double.
  WheelVersions distributions = {};
};

/// Resolves the spec's `conda`, and its `python` if that is not `base_python`, which the base has
/// or could install.
CondaChoice choose_conda(const Spec& spec, const std::optional<Version>& base_python,
                         const Version& glibc, const FilePins& previous, Workspace& workspace);

}  // namespace cudaimg
