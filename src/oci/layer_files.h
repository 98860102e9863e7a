#pragma once

#include "archive/entry.h"
#include "oci/image.h"

namespace cudaimg {

struct LayerFile {
  Entry entry;
  Digest content;
};

/// By path. A whiteout is listed under its own name.
using LayerFiles = std::map<std::string, LayerFile>;

/// Reads the whole layer.
LayerFiles files_in(const Layer& layer);

/// What differs between two files at one path, such as "content" or "mode"; empty if nothing does.
std::string_view difference(const LayerFile& a, const LayerFile& b);

}  // namespace cudaimg
