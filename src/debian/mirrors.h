#pragma once

#include "debian/release.h"
#include "os/pin.h"
#include "store/workspace.h"

namespace cudaimg {

/// The addresses to try for an archive, best first: its variable alone if that is set; otherwise
/// the host's apt sources, then `locked` if there is one, then the recipe's fallback.
Strings mirrors_of(const DebianArchive& archive, const std::string& locked = {});

/// A local file that holds the package: from a mirror, or else from a snapshot service.
fs::path fetch_deb(const std::string& name, const OsPins& pins, Workspace& workspace);

}  // namespace cudaimg
