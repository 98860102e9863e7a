#pragma once

#include <map>

#include "store/blobs.h"

namespace cudaimg {

struct DebPin {
  std::string version;
  std::string archive;  ///< A key of `DebPins::mirrors`.
  std::string path;     ///< Within the archive.
  Blob blob;
  /// dpkg installs one step at a time. Step 0 is the essential core, and a package comes at least
  /// one step after its Pre-Depends.
  int step = 0;

  bool operator==(const DebPin&) const = default;
};

struct DebPins {
  /// The address at which each archive was read.
  std::map<std::string, std::string> mirrors;
  std::map<std::string, DebPin> packages;
};

}  // namespace cudaimg
