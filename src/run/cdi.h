#pragma once

#include <vector>

#include "base/file.h"

namespace cudaimg {

/// The host's files that its Container Device Interface specs mount for NVIDIA GPUs. The specs are
/// in $CUDAIMG_CDI_DIRS, or else in /var/run/cdi and /etc/cdi. A damaged one is passed over.
std::vector<fs::path> cdi_mounts();

}  // namespace cudaimg
