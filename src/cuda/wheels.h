#pragma once

#include "cuda/request.h"
#include "python/pin.h"

namespace cudaimg {

/// An image's CUDA.
struct LockedCuda {
  enum class Origin { wheels, conda, packages, base };

  Version version;  ///< The toolkit's where that is pinned, else the runtime's major and minor.
  Origin origin;
  std::optional<Version> cudnn;

  /// Whether cudaimg makes /usr/local/cuda.
  bool is_assembled() const { return origin == Origin::wheels || origin == Origin::conda; }
};

std::optional<LockedCuda> find_cuda(const WheelPins& pins, const FilePins& conda);

/// The name of the wheel that holds a library of `cuda.libraries`.
std::string library_wheel(const std::string& library, const Version& cuda);

/// Whether the package is one of NVIDIA's libraries, which hold no Python code worth compiling.
bool is_nvidia_library(const std::string& package);

/// The requirements that stand for `cuda:` and `cudnn:`. Toolkit parts among `present` are asked
/// for too, so that those which other packages bring come from the same release.
Strings cuda_requirements(const CudaRequest& request, const WheelVersions& present = {});

/// The same for the resolver. An old CUDA comes from wheels only where other packages bring it.
Strings wheel_requirements(const CudaRequest& request, const WheelVersions& present);
/// Constraints that keep every other major version of CUDA out of the resolution.
Strings cuda_constraints(const CudaRequest& request, const WheelVersions& present);

/// Throws InvalidInput if the wheels are built for more than one major version of CUDA, or for
/// another than the base's. NAME-cu12 may stand beside a NAME-cu13 that fits.
void check_one_cuda(const WheelVersions& versions,
                    const std::optional<Version>& in_base = std::nullopt);

}  // namespace cudaimg
