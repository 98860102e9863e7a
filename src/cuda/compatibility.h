#pragma once

#include "cuda/request.h"

namespace cudaimg {

/// Refuses a request that cannot work with CUDA `cuda`, and says what would.
void check_compatibility(const CudaRequest& request, const Version& cuda);

/// The oldest CUDA whose driver runs the machine code of `cuda`: from CUDA 11 on, any of its major
/// version.
inline Version oldest_compatible(const Version& cuda) {
  return {cuda.field(0), cuda < Version{11} ? cuda.field(1) : 0};
}

/// Whether one of `gpus` is too old for the newest cuDNN.
bool needs_older_cudnn(const CudaRequest& request);

/// The architectures that get machine code, ascending: `gpus`, or else all that the locked CUDA
/// and cuDNN support.
std::vector<Architecture> target_architectures(const CudaRequest& request, const Version& cuda,
                                               const std::optional<Version>& cudnn);

}  // namespace cudaimg
