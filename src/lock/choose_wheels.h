#pragma once

#include "cuda/request.h"
#include "python/wheel_source.h"

namespace cudaimg {

/// Resolves requirement lines together with `cuda:` and `cudnn:`, staying with `previous` where it
/// can.
///
/// A resolver escapes a conflict by going back to a release from before the troublesome dependency,
/// however old. That is refused here, with the conflict's real cause.
WheelSource::Pins choose_wheels(const Strings& lines, const CudaRequest& cuda,
                                const WheelPins& previous, const WheelSource& source);

}  // namespace cudaimg
