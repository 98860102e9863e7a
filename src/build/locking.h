#pragma once

#include "lock/update.h"

namespace cudaimg {

/// The spec's lock, which is resolved and written first if it is missing or stale. Source packages
/// are inspected in the stage that will build them.
Lock lock_spec(const Spec& spec, const LockOptions& options, Workspace& workspace);

}  // namespace cudaimg
