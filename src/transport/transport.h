#pragma once

#include "store/workspace.h"
#include "transport/reference.h"

namespace cudaimg {

StoredImage read_image(const ImageReference& reference, Workspace& workspace);

/// Throws if the image could not be written there, or only over something that is not an image.
/// `reference` is a layout or a file.
void check_writable(const ImageReference& reference);

/// The image appears whole or not at all.
void write_image(const ImageReference& reference, const StoredImage& stored, Workspace& workspace);

}  // namespace cudaimg
