#pragma once

#include "archive/root.h"
#include "debian/release.h"
#include "os/repository.h"

namespace cudaimg {

/// An apt repository.
struct AptSource {
  std::string name;
  Strings mirrors;  ///< Best first.
  Strings suites;   ///< One that ends in a slash is a flat repository's directory.
  Strings components;
  std::string keyring;  ///< The keys that may sign it, in OpenPGP's binary form.
  std::optional<int> priority = {};
  /// Read too, where a suite has them.
  Strings more_components = {};
  /// Off for a snapshot, whose release files are meant to be old.
  bool check_expiry = true;
};

/// Debian's own archives, with the host's keys for them.
std::vector<AptSource> sources_of(const DebianRelease& release);

/// The sources and keys that apt would use in a root file system. Each is named by its address.
std::vector<AptSource> sources_in(const Root& root);

/// `sources`, which are a system's own, with the spec's. `codename` is the system's.
std::vector<AptSource> with_repositories(std::vector<AptSource> sources,
                                         const OsRepositories& repositories,
                                         const std::string& codename);

}  // namespace cudaimg
