#pragma once

#include <span>

#include "archive/compressor.h"
#include "debian/pin.h"
#include "debian/release.h"
#include "oci/image.h"
#include "store/workspace.h"

namespace cudaimg {

/// What the bytes of a layer with these packages depend on, apart from the layers below it.
Strings debian_layer_inputs(const DebPins& pins);

/// Installs a Debian system with its own dpkg, in a sandbox, and makes a layer of it.
Layer build_debian_layer(const DebianRelease& release, const DebPins& pins, Compression compression,
                         Workspace& workspace);

/// Installs packages in a copy of `base` with its dpkg, and makes a layer of what changes.
Layer build_packages_layer(std::span<const Layer> base, const DebPins& pins,
                           Compression compression, Workspace& workspace);

}  // namespace cudaimg
