#pragma once

#include "archive/root.h"
#include "cuda/request.h"

namespace cudaimg {

/// A CUDA that a base image or OS packages bring, in /usr/local/cuda.
struct BaseCuda {
  Version version;
  std::optional<Version> cudnn;
  bool has_nvrtc = false;
  /// Whether the spec's own OS packages bring it, so that nothing has set its variables.
  bool from_packages = false;
};

/// Nothing if the base has no /usr/local/cuda. Throws InvalidInput if that has no runtime.
std::optional<BaseCuda> find_base_cuda(const Root& root);

/// Throws unless the base's CUDA, which is in `root`, is all that the spec asks for.
void check_base_cuda(const BaseCuda& cuda, const Root& root, const CudaRequest& request);

}  // namespace cudaimg
