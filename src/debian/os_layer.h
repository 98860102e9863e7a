#pragma once

#include <span>

#include "archive/compressor.h"
#include "debian/release.h"
#include "oci/image.h"
#include "os/pin.h"
#include "store/workspace.h"

namespace cudaimg {

/// Installs a Debian system with its own dpkg, in a sandbox, and makes a layer of it.
Layer build_debian_layer(const DebianRelease& release, Platform platform, const OsPins& pins,
                         Compression compression, Workspace& workspace);

/// Installs packages in a copy of `base` with its dpkg, and makes a layer of what changes.
Layer build_packages_layer(std::span<const Layer> base, const OsPins& pins, Compression compression,
                           Workspace& workspace);

}  // namespace cudaimg
