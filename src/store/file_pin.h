#pragma once

#include <map>

#include "store/blobs.h"

namespace cudaimg {

/// A package that is one file.
struct FilePin {
  std::string version;
  /// An http(s) URL, or a path, which may be relative to the spec.
  std::string source;
  Blob blob;

  bool is_remote() const { return source.starts_with("https://") || source.starts_with("http://"); }
};

/// By package name.
using FilePins = std::map<std::string, FilePin>;

}  // namespace cudaimg
