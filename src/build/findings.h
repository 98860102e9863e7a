#pragma once

#include "python/wheel.h"

namespace cudaimg {

/// Something about an image that its user should know. It does not stop the build.
struct Warning {
  std::string id;
  std::string message;
};

/// One warning for each pair of packages that put different things at one path.
std::vector<Warning> find_collisions(const std::vector<InstalledFile>& files);

/// As kept in the cache.
std::string format_warnings(const std::vector<Warning>& warnings);
std::vector<Warning> parse_warnings(std::string_view text);

}  // namespace cudaimg
