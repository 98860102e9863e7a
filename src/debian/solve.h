#pragma once

#include <memory>

#include "archive/root.h"
#include "base/location.h"
#include "debian/pin.h"
#include "debian/release.h"
#include "store/workspace.h"

namespace cudaimg {

class PackagePool;

/// Chooses packages from apt sources. Making one reads their indexes.
class DebianSolver {
 public:
  using Wanted = std::vector<Located<std::string>>;

  /// For a new system of this release.
  DebianSolver(const DebianRelease& release, Workspace& workspace);
  /// For adding to the system in `base`, from its own sources.
  DebianSolver(const Root& base, Workspace& workspace);
  ~DebianSolver();

  /// What must be installed for `wanted` (NAME or NAME=VERSION), without recommendations. A new
  /// system also gets the essential packages and the recipe's. Versions in `keep` stay where the
  /// archive still has them.
  DebPins solve(const Wanted& wanted, bool with_python, const DebPins& keep) const;

  /// Without its epoch; nothing if there is no such package.
  std::optional<Version> newest_version(const std::string& name) const;

  /// The newest version of each named package, without its dependencies.
  DebPins pin_alone(const Strings& names) const;

 private:
  const DebianRelease* release_ = nullptr;
  std::string system_;  ///< How messages refer to it.
  std::unique_ptr<PackagePool> pool_;
};

}  // namespace cudaimg
