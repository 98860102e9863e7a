#pragma once

#include <fmt/core.h>

#include "archive/entry.h"

namespace cudaimg {

/// Throws if a container runtime would take any part of a clean path for a deletion.
inline void refuse_whiteout(const std::string& path) {
  for (size_t at = 0; (at = path.find(kWhiteout, at)) != std::string::npos; ++at) {
    if (at == 0 || path[at - 1] == '/')
      throw Error(fmt::format("an image cannot hold `/{}`: such a name deletes files", path));
  }
}

}  // namespace cudaimg
