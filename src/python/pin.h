#pragma once

#include <map>

#include "base/version.h"
#include "store/blobs.h"

namespace cudaimg {

struct WheelPin {
  std::string version;
  /// An http(s) URL, or a path, which may be relative to the spec.
  std::string source;
  Blob blob;

  bool is_remote() const { return source.starts_with("https://") || source.starts_with("http://"); }
};

/// By normalized package name.
using WheelPins = std::map<std::string, WheelPin>;

using WheelVersions = std::map<std::string, std::string>;

inline WheelVersions versions_of(const WheelPins& pins) {
  WheelVersions versions;
  for (const auto& [name, pin] : pins) versions[name] = pin.version;
  return versions;
}

/// A Python in the image.
struct Interpreter {
  std::string path;
  Version version;

  /// "python3.11"
  std::string versioned_name() const { return "python" + version.first(2).str(); }
};

/// What wheels must be compatible with.
struct WheelTarget {
  Version python;
  Version glibc;
};

}  // namespace cudaimg
