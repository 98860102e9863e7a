#pragma once

#include "lock/lock.h"
#include "spec/spec.h"
#include "store/workspace.h"

namespace cudaimg {

Request request_of(const Spec& spec);

/// The keys whose values differ.
Strings differences(const Request& a, const Request& b);

/// Resolves the spec, and keeps each of `previous`'s pins that still fits. `previous` may be empty.
/// Its Debian packages are taken as they are if the spec asks for the same, unless their mirrors
/// have been cleared.
Lock resolve(const Spec& spec, const Lock& previous, Workspace& workspace);

}  // namespace cudaimg
