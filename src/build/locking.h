#pragma once

#include "lock/update.h"

namespace cudaimg {

/// The lock of all of a spec's variants. What is missing or stale is resolved and written first.
/// Source packages are inspected in the stage that will build them.
LockFile lock_spec(const Variants& variants, const LockOptions& options, Workspace& workspace);

}  // namespace cudaimg
