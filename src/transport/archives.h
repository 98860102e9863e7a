#pragma once

#include "store/cache.h"
#include "transport/reference.h"

namespace cudaimg {

/// Whether the file is an OCI or Docker archive.
bool is_image_archive(const fs::path& file);

/// Reads either kind. Its blobs are copied into the cache.
ImageSource read_archive(const FileReference& reference, const Cache& cache);

/// Writes a tar of an OCI layout to the new file `path`. A Docker archive is the same with Docker's
/// manifest.json beside it, as Docker's own have been since version 25.
void write_archive(const FileReference& reference, const ImageSet& stored, const fs::path& path);

}  // namespace cudaimg
