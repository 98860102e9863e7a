#pragma once

#include "run/verify.h"
#include "spec/spec.h"

namespace cudaimg {

/// Runs a spec's `verify.imports` and `verify.run` in an image that has no CUDA, and so no runner.
/// That tests no GPU, so the best outcome is Exit::no_gpu.
Verification run_own_checks(const Image& image, const VerifyRequest& checks,
                            const ProbeOptions& options, Workspace& workspace);

}  // namespace cudaimg
