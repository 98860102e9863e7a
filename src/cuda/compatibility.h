#pragma once

#include "cuda/request.h"

namespace cudaimg {

/// Refuses a request that cannot work with CUDA `cuda`, and says what would.
void check_compatibility(const CudaRequest& request, const Version& cuda);

/// Whether one of `gpus` is too old for the newest cuDNN.
bool needs_older_cudnn(const CudaRequest& request);

/// The architectures that get machine code, ascending: `gpus`, or else all that the locked CUDA
/// and cuDNN support.
std::vector<Architecture> target_architectures(const CudaRequest& request, const Version& cuda,
                                               const std::optional<Version>& cudnn);

}  // namespace cudaimg
