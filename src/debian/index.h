#pragma once

#include "debian/release.h"
#include "store/workspace.h"

namespace cudaimg {

/// The list of one suite's packages, as the suite's signed release file describes it.
struct PackageIndex {
  std::string archive;
  std::string mirror;
  std::string suite;
  std::string path;  ///< Within the suite.
  Blob blob;
};

/// Reads the release files of all of a release's suites, and checks their signatures and dates.
std::vector<PackageIndex> find_indexes(const DebianRelease& release, Workspace& workspace);

/// The text of a Packages file, checked against its signed hash.
std::string read_index(const PackageIndex& index, Workspace& workspace);

/// The value of a field in one paragraph of a control file; empty if it has none.
std::string_view control_field(std::string_view paragraph, std::string_view name);

}  // namespace cudaimg
