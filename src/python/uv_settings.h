#pragma once

#include "base/file.h"
#include "base/text.h"

namespace cudaimg {

/// What uv's variables and files say about indexes. uv reads them for itself.
struct UvSettings {
  /// Each with the login that uv would use, which cudaimg needs to download.
  Strings indexes;
  /// Whether one of them takes PyPI's place.
  bool has_default_index = false;
  /// The file with the lowest precedence, if uv reads any: the system's, or UV_CONFIG_FILE.
  fs::path lowest_file;

  /// As uv finds them when it runs in `directory`.
  static UvSettings of(const fs::path& directory);
};

}  // namespace cudaimg
