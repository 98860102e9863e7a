#pragma once

#include "build/assemble.h"

namespace cudaimg {

/// A warning for each layer that is not the one on record for its key.
Findings compare_with_lock(const AssembledImage& image, const LayerRecords& recorded);

/// Makes every layer of `image` again. If one differs, the error names its first file that does.
Findings compare_with_rebuild(const AssembledImage& image, const Spec& spec, const Lock& lock,
                              const BuildOptions& options, Workspace& workspace);

}  // namespace cudaimg
