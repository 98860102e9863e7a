#pragma once

#include "archive/root.h"
#include "os/repository.h"
#include "store/workspace.h"

namespace cudaimg {

/// An rpm-md repository.
struct RpmSource {
  enum class Signed { no, perhaps, always };

  std::string name;
  Strings mirrors;  ///< Best first.
  /// The mirror list, if it is a metalink. That names the hashes that repomd.xml may have.
  std::string metalink = {};
  std::string keys = {};  ///< In OpenPGP's binary form.
  bool signed_packages = true;
  Signed metadata = Signed::perhaps;
  /// Whether its packages stay visible where a module has packages of the same name.
  bool overrides_modules = false;
  int priority = kDefaultPriority;
};

/// The spec's repositories, and those that dnf would use in a root file system.
std::vector<RpmSource> rpm_sources(const Root& root, const OsRepositories& more,
                                   Workspace& workspace);

}  // namespace cudaimg
