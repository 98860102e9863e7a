#pragma once

#include "archive/root.h"
#include "base/text.h"

namespace cudaimg {

/// The paths in a directory of `root` that have one of `extensions`, which may be empty, in order.
Strings files_in(const Root& root, const std::string& directory, const Strings& extensions);

}  // namespace cudaimg
