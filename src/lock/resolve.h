#pragma once

#include "lock/choose_packages.h"
#include "lock/lock.h"
#include "spec/spec.h"
#include "store/workspace.h"

namespace cudaimg {

/// Resolves the spec, and keeps each of `previous`'s pins that still fits. `previous` may be empty.
/// Its Debian packages are taken as they are if the spec asks for the same, unless their mirrors
/// have been cleared. With `refresh`, no cached answer of an index is trusted.
Lock resolve(const Spec& spec, const Lock& previous, bool refresh, const Inspector& inspector,
             Workspace& workspace);

}  // namespace cudaimg
