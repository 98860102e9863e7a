#pragma once

#include <optional>

#include "base/platform.h"
#include "base/text.h"
#include "base/version.h"
#include "store/file_pin.h"
#include "store/workspace.h"

namespace cudaimg {

struct CondaQuery {
  Strings specs;
  /// Specs that hold for a package only if something needs it.
  Strings pinned = {};
  /// Versions to stay with, if they all still fit.
  FilePins keep = {};
  Version glibc;
  Platform platform;
  std::optional<Version> cuda = {};
  /// Packages that something else provides. They and what only they need are left out.
  Strings provided = {};
};

struct CondaSolution {
  FilePins pins;
  Strings needed_of_provided;
  /// Those of `pins` that depend on Python.
  Strings python_packages;
};

/// Resolves against conda-forge, for the image and not for this host. micromamba does it, with the
/// user's own settings for mirrors. Throws InvalidInput if there is no solution.
CondaSolution solve_conda(const CondaQuery& query, Workspace& workspace);

/// "numpy" for "numpy>=2".
std::string conda_name(std::string_view spec);

}  // namespace cudaimg
