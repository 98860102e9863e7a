#pragma once

#include "python/request.h"
#include "spec/document.h"

namespace cudaimg {

/// Reads `pip:`, in its short or long form. `directory` is the spec's.
PipRequest read_pip(const Value& value, const fs::path& directory);

}  // namespace cudaimg
