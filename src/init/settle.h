#pragma once

#include "init/draft.h"

namespace cudaimg {

/// Turns what the project asks for into a CUDA, GPUs, base and Python that go together, and
/// notes each difference.
void settle(Draft& draft);

}  // namespace cudaimg
