#pragma once

#include <set>

#include "os/package_pool.h"

namespace cudaimg {

/// The packages that are NVIDIA's kernel driver, or that cannot be installed without it. The driver
/// is the host's, so an image must hold none of them.
std::set<Id> packages_with_driver(const PackagePool& pool);

/// What to ask for in place of one of those.
std::string driver_free_advice(const std::string& name, const PackagePool& pool);

}  // namespace cudaimg
