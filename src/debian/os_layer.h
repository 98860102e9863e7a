#pragma once

#include "debian/pin.h"
#include "debian/release.h"
#include "oci/image.h"
#include "store/workspace.h"

namespace cudaimg {

/// All that the layer's bytes depend on.
Strings debian_layer_inputs(const DebianRelease& release, const DebPins& pins);

/// Installs a Debian system with its own dpkg, in a sandbox, and makes a layer of it.
Layer build_debian_layer(const DebianRelease& release, const DebPins& pins, Workspace& workspace);

}  // namespace cudaimg
