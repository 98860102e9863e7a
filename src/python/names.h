#pragma once

#include <optional>
#include <vector>

#include "python/pin.h"

namespace cudaimg {

/// Lowercase, with each run of `-`, `_` and `.` as one `-`.
std::string normalize_package_name(std::string_view name);

/// The normalized name that a requirement line starts with; empty for an option, a path or a URL.
std::string required_package(std::string_view line);

/// How well a wheel suits the target, from its file name: greater is better, in the order that
/// installers use. Nothing if it cannot be installed there.
std::optional<std::vector<int>> rank_wheel(std::string_view file_name, const WheelTarget& target);

}  // namespace cudaimg
