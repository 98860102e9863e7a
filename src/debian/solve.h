#pragma once

#include <memory>

#include "base/location.h"
#include "debian/pin.h"
#include "debian/release.h"
#include "store/workspace.h"

namespace cudaimg {

class PackagePool;

/// Chooses packages from one Debian release. Making one reads the release's indexes.
class DebianSolver {
 public:
  DebianSolver(const DebianRelease& release, Workspace& workspace);
  ~DebianSolver();

  /// A whole system: the essential packages, the recipe's, and `wanted` (NAME or NAME=VERSION),
  /// without recommendations. Versions in `keep` stay where the archive still has them.
  DebPins solve_system(const std::vector<Located<std::string>>& wanted, bool with_python,
                       const DebPins& keep) const;

  /// The newest version of each named package, without its dependencies.
  DebPins pin_alone(const Strings& names) const;

 private:
  std::unique_ptr<PackagePool> pool_;
};

}  // namespace cudaimg
