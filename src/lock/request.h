#pragma once

#include "lock/lock.h"
#include "spec/spec.h"
#include "store/workspace.h"

namespace cudaimg {

/// A base on local disk counts by its digest, and one in a registry by its name.
Request request_of(const Spec& spec, Workspace& workspace);

/// The keys whose values differ.
Strings differences(const Request& a, const Request& b);

/// The spec's base image; for one in a registry, the one with the digest `pinned`, if that is
/// given.
StoredImage read_base(const Spec& spec, const std::optional<Digest>& pinned, Workspace& workspace);

/// Of the manifest of the spec's base, among the vendored inputs.
std::string vendored_title(const Spec& spec);

}  // namespace cudaimg
