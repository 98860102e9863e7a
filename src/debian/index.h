#pragma once

#include "base/platform.h"
#include "debian/sources.h"
#include "os/pin.h"
#include "store/workspace.h"

namespace cudaimg {

/// The list of one suite's packages, as the suite's signed release file describes it.
struct PackageIndex {
  std::string archive;
  std::string mirror;
  std::string directory;  ///< The URL of the release file's directory, with a final slash.
  std::string path;       ///< Within that directory.
  Blob blob;
  int priority;
  std::optional<Snapshot> snapshot;
};

/// Reads the release files of all the sources' suites, and checks their signatures and dates.
std::vector<PackageIndex> find_indexes(const std::vector<AptSource>& sources, Platform platform,
                                       Workspace& workspace);

/// The text of a Packages file, checked against its signed hash.
std::string read_index(const PackageIndex& index, Workspace& workspace);

}  // namespace cudaimg
