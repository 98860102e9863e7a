#pragma once

#include <optional>

#include "oci/image.h"

namespace cudaimg {

inline const std::string kSpdxType = "application/spdx+json";

/// An SPDX 2.3 document of the packages that the image's final layer lists. Nothing if cudaimg did
/// not build the image. One image always gives the same bytes.
std::optional<std::string> make_sbom(const StoredImage& stored);

}  // namespace cudaimg
