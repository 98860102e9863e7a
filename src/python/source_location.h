#pragma once

#include <optional>

#include "base/file.h"
#include "base/text.h"

namespace cudaimg {

/// Where the source of a Python package is.
struct SourceLocation {
  enum class Kind { directory, archive, git };

  Kind kind;
  std::string address;  ///< A URL, or a path, which may be relative to the spec.
  std::string revision = {};
  std::string subdirectory = {};
  std::string sha256 = {};

  /// From a path or URL as pip takes it. Throws InvalidInput for another version control system.
  static SourceLocation parse(const std::string& text);
  bool is_remote() const { return address.find("://") != std::string::npos; }
  /// A form that `parse` reads, without a login or a hash.
  std::string str() const;
};

/// A requirement that names a source instead of a version.
struct SourceRequirement {
  std::string name;    ///< Normalized; empty if the line gives none.
  std::string extras;  ///< With the brackets.
  SourceLocation location;
  std::string marker;  ///< With the semicolon.

  /// Nothing for a requirement by version, or for a wheel.
  static std::optional<SourceRequirement> parse(const std::string& line);
};

}  // namespace cudaimg
