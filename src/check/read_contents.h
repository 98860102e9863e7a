#pragma once

#include "contents/contents.h"
#include "oci/image.h"
#include "store/workspace.h"

namespace cudaimg {

/// The contents of anyone's layer: from the cache, or else by reading its blob, on one of the
/// workspace's processors.
LayerContents read_contents(const Layer& layer, Workspace& workspace);

/// The same for several layers at once, abridged.
std::vector<LayerContents> read_contents(const std::vector<Layer>& layers, Workspace& workspace);

}  // namespace cudaimg
