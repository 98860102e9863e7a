#pragma once

#include "archive/compressor.h"
#include "base/file.h"
#include "base/text.h"

namespace cudaimg {

/// What the command line adds to a spec.
struct BuildOptions {
  Compression compression = Compression::gzip;
  Strings secrets = {};  ///< NAME=FILE
  /// What this build writes, which is never copied into the image.
  std::vector<fs::path> outputs = {};
  /// Whether the image is only pushed, so that nothing needs its layers as files.
  bool push_only = false;
};

}  // namespace cudaimg
