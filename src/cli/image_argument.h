#pragma once

#include "transport/reference.h"

namespace cudaimg {

/// Reads a command's IMAGE. A local image that lacks its prefix is refused, since it would
/// otherwise be looked for on Docker Hub.
ImageReference parse_image_argument(const std::string& text);

}  // namespace cudaimg
