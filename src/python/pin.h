#pragma once

#include <map>
#include <optional>

#include "base/platform.h"
#include "base/text.h"
#include "base/version.h"
#include "store/file_pin.h"

namespace cudaimg {

using WheelPin = FilePin;

/// By normalized package name.
using WheelPins = FilePins;

using WheelVersions = std::map<std::string, std::string>;

inline WheelVersions versions_of(const WheelPins& pins) {
  WheelVersions versions;
  for (const auto& [name, pin] : pins) versions[name] = pin.version;
  return versions;
}

/// What a package's metadata says.
struct PackageMetadata {
  std::string name;  ///< Normalized.
  std::string version;
  Strings dependencies = {};
  Strings extras = {};
};

/// A package that is built from source.
struct SourcePin {
  PackageMetadata metadata;
  /// As SourceLocation::str gives it.
  std::string source;
  /// An archive's bytes, or for a directory a digest of the files that its metadata comes from.
  std::optional<Blob> blob = {};
  std::string commit = {};
  /// The one tag that its checkout has, from which a package may make its version.
  std::string tag = {};
  /// A digest of what else its metadata may depend on.
  std::string inspected_with = {};
  /// Whether its stage has compilers.
  bool compiled = false;
  /// Whether it has .cu files.
  bool has_kernels = false;
  Strings build_requirements = {};
  WheelPins build_wheels = {};

  std::string revision() const { return blob ? blob->digest.str() : commit; }
};

using SourcePins = std::map<std::string, SourcePin>;

inline const Version kOldestPython{3, 6};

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
  Platform platform = {};
};

}  // namespace cudaimg
