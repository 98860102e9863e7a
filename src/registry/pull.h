#pragma once

#include "registry/repository.h"

namespace cudaimg {

/// Downloads blobs into the cache when they are asked for, from the first repository that has them.
/// The last repository is the one that they belong to, and the others are its mirrors.
BlobSource remote_blobs(const std::vector<std::shared_ptr<Repository>>& repositories,
                        Workspace& workspace);

/// Reads an image's manifest; the rest comes when it is needed. An image that is
/// named by digest and was read before needs no network.
ImageSource pull_image(const ImageName& name, Workspace& workspace);

}  // namespace cudaimg
