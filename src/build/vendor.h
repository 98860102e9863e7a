#pragma once

#include "lock/lock.h"
#include "spec/variants.h"
#include "store/workspace.h"

namespace cudaimg {

// A vendor directory is an OCI layout. Each spec's inputs are the parts of one artifact in it.

/// Throws unless `directory` is a layout, empty or absent.
void check_vendor_directory(const fs::path& directory);

/// Saves all that the variants' builds would download, and the local packages and bases that their
/// locks pin. What only an earlier lock of the same spec needed is removed.
Vendored vendor_inputs(const Variants& variants, const LockFile& locks, const fs::path& directory,
                       Workspace& workspace);

Vendored read_vendored(const fs::path& directory, const fs::path& spec_file);

}  // namespace cudaimg
