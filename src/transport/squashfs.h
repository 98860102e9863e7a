#pragma once

#include "oci/image.h"
#include "store/workspace.h"

namespace cudaimg {

bool is_squashfs(const fs::path& file);

/// Throws if the host has no mksquashfs.
fs::path find_mksquashfs();

/// Writes the image's files to the new file `path`, with its environment and command where
/// Apptainer and enroot look for them.
void write_squashfs(const Image& image, const fs::path& path, Workspace& workspace);

}  // namespace cudaimg
