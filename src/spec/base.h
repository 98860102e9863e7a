#pragma once

#include "debian/release.h"
#include "transport/reference.h"

namespace cudaimg {

/// A Debian release to install, or an image to build on.
using Base = std::variant<const DebianRelease*, ImageReference>;

/// Reads the value of `base:`. A path in it is relative to `directory`. Throws InvalidInput.
Base parse_base(const std::string& text, const fs::path& directory);

}  // namespace cudaimg
