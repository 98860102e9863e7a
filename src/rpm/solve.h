#pragma once

#include <span>

#include "archive/root.h"
#include "oci/image.h"
#include "os/repository.h"
#include "os/solver.h"
#include "store/workspace.h"

namespace cudaimg {

/// Chooses packages from rpm-md repositories. Making one reads their lists.
class RpmSolver final : public OsSolver {
 public:
  /// For adding to the system in `layers`, which `base` holds unpacked, from its own sources too.
  RpmSolver(const Root& base, std::span<const Layer> layers, const OsRepositories& more,
            Workspace& workspace);

 private:
  Basics basics(bool with_python) const override {
    return with_python ? Basics{{"python3"}} : Basics();
  }
};

}  // namespace cudaimg
