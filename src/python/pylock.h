#pragma once

#include <optional>

#include "python/pin.h"

namespace cudaimg {

/// The file that a pylock.toml offers for one package.
struct OfferedWheel {
  enum class Kind { wheel, sdist, direct };

  std::string name;
  std::string version;
  std::string url;
  std::optional<Digest> digest;
  std::optional<uint64_t> size;
  Kind kind = Kind::wheel;
};

/// Each package's best wheel for `target`, or else its source. For a source that was named
/// directly, `url` is as pip takes it.
std::vector<OfferedWheel> read_pylock(const fs::path& path, const WheelTarget& target);

/// A pylock.toml from which uv takes the versions to prefer.
std::string preferences_pylock(const WheelVersions& versions);

}  // namespace cudaimg
