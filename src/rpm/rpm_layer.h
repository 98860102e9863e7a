#pragma once

#include <span>

#include "archive/compressor.h"
#include "oci/image.h"
#include "os/pin.h"
#include "store/workspace.h"

namespace cudaimg {

/// A local file that holds the package.
fs::path fetch_rpm(const std::string& name, const OsPins& pins, Workspace& workspace);

/// Checks the packages' signatures, installs them in a copy of `base` with its rpm, and makes a
/// layer of what changes.
Layer build_rpm_layer(std::span<const Layer> base, const OsPins& pins, Compression compression,
                      Workspace& workspace);

}  // namespace cudaimg
