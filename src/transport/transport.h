#pragma once

#include "store/workspace.h"
#include "transport/reference.h"

namespace cudaimg {

/// These choose from an index as ImageSource does.
StoredImage read_image(const ImageReference& reference, Workspace& workspace,
                       const std::optional<Platform>& platform = {});
/// All of an index, unless `platform` names one.
ImageSet read_images(const ImageReference& reference, Workspace& workspace,
                     const std::optional<Platform>& platform = {});

/// Throws if the image could not be written there, or only over something that is not an image.
/// `reference` is a layout or a file.
void check_writable(const ImageReference& reference, size_t platforms = 1);

/// The image appears whole or not at all.
void write_image(const ImageReference& reference, const ImageSet& stored, Workspace& workspace);

}  // namespace cudaimg
