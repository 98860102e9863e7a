#pragma once

#include "archive/file_tree.h"
#include "base/process.h"
#include "cuda/wheels.h"
#include "rootfs/generated.h"
#include "rootfs/loader_cache.h"

namespace cudaimg {

inline const std::string kCudaHome = "usr/local/cuda";
/// Where container runtimes, and `cudaimg run`, put the host's driver.
inline const std::string kDriverHome = "usr/local/nvidia";

/// Makes /usr/local/cuda a tree of links into NVIDIA's wheels, and tells the loader about all its
/// libraries.
void add_cuda_home(const LockedCuda& cuda, const FileTree& installed, LoaderCache loader,
                   GeneratedFiles& files);

/// The variables that CUDA tools and NVIDIA's container runtime read.
Environment cuda_environment(const LockedCuda& cuda);

}  // namespace cudaimg
