#pragma once

#include "debian/sources.h"
#include "os/solver.h"
#include "store/workspace.h"

namespace cudaimg {

/// Chooses packages from apt sources. Making one reads their indexes.
class DebianSolver final : public OsSolver {
 public:
  /// For a new system of this release, which also gets the essential packages and the recipe's.
  DebianSolver(const DebianRelease& release, Platform platform, const OsRepositories& more,
               Workspace& workspace);
  /// For adding to the system in `base`, from its own sources too.
  DebianSolver(const Root& base, const OsRepositories& more, Workspace& workspace);

 private:
  Basics basics(bool with_python) const override;
  void order(const std::vector<int>& chosen, OsPins& pins) const override;
  Strings core() const;

  const DebianRelease* release_ = nullptr;
};

}  // namespace cudaimg
