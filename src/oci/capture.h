#pragma once

#include <sys/stat.h>

#include "oci/layer_writer.h"

namespace cudaimg {

/// Adds everything under `directory` to `layer`, sorted by name. `owner_of` gives each file's
/// owner in the image.
void capture_tree(const fs::path& directory,
                  const std::function<Owner(const struct stat&)>& owner_of, LayerWriter& layer);

}  // namespace cudaimg
