#pragma once

#include "os/pin.h"
#include "os/repository.h"
#include "store/workspace.h"

namespace cudaimg {

Digest installer_digest(const CudaInstaller& installer, const Cache& cache);

/// The repository in an installer, which is unpacked into the cache.
OsRepository installer_repository(const CudaInstaller& installer, PackageFormat format,
                                  Workspace& workspace);

}  // namespace cudaimg
