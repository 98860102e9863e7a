#pragma once

#include "build/findings.h"
#include "lock/lock.h"
#include "spec/spec.h"
#include "store/workspace.h"

namespace cudaimg {

struct AssembledImage {
  Image image;
  size_t reused_layers = 0;
  bool has_cuda = false;
  std::vector<Warning> warnings;
};

/// Makes the image that a spec and its lock describe. Its new layers are in the cache.
AssembledImage assemble(const Spec& spec, const Lock& lock, Workspace& workspace);

}  // namespace cudaimg
