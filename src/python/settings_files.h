#pragma once

#include "base/process.h"

namespace cudaimg {

/// False too for a path that this user may not look at.
inline bool is_file(const fs::path& path) {
  std::error_code unreadable;
  return fs::is_regular_file(path, unreadable);
}

/// `name` in each of $XDG_CONFIG_DIRS, where pip and uv look for the system's settings.
inline std::vector<fs::path> system_settings(const fs::path& name) {
  std::vector<fs::path> files;
  for (const std::string& place : split(path_variable("XDG_CONFIG_DIRS", "/etc/xdg").native(), ":"))
    files.push_back(place / name);
  return files;
}

}  // namespace cudaimg
