#pragma once

#include <optional>

#include "python/pin.h"

namespace cudaimg {

/// The wheel that a pylock.toml offers for one package.
struct OfferedWheel {
  std::string name;
  std::string version;
  std::string url;
  std::optional<Digest> digest;
  std::optional<uint64_t> size;
};

/// Each package's best wheel for `target`. Throws InvalidInput for a package that has none.
std::vector<OfferedWheel> read_pylock(const fs::path& path, const WheelTarget& target);

/// A pylock.toml from which uv takes the versions to prefer.
std::string preferences_pylock(const WheelVersions& versions);

}  // namespace cudaimg
