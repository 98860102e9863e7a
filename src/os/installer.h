#pragma once

#include "os/pin.h"
#include "os/repository.h"
#include "store/workspace.h"

namespace cudaimg {

Digest installer_digest(const CudaInstaller& installer, const Cache& cache);

/// The repository in an installer, which is unpacked into the cache.
OsRepository installer_repository(const CudaInstaller& installer, PackageFormat format,
                                  Workspace& workspace);

/// A local file that holds the installer.
fs::path fetch_installer(const CudaInstaller& installer, Workspace& workspace);
std::string vendored_title(const CudaInstaller& installer, const Cache& cache);

}  // namespace cudaimg
