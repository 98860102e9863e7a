#pragma once

#include "store/cache.h"

namespace cudaimg {

/// Throws unless one of `keys` has signed the package's header. That holds the hashes of the rest,
/// which rpm checks as it installs.
void check_rpm_signature(const fs::path& rpm, const std::string& keys, const Cache& cache);

}  // namespace cudaimg
