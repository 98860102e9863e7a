#pragma once

#include "init/draft.h"

namespace cudaimg {

/// Turns what the project asks for into the nearest base, Python, CUDA and GPUs that cudaimg has,
/// and notes each difference.
void settle(Draft& draft);

}  // namespace cudaimg
