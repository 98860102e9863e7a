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

/// The file at `path` in the final layer; nothing if cudaimg did not make that.
std::optional<std::string> read_final_file(const Image& image, const std::string& path);

/// What differs between two files at one path, such as "content" or "mode"; empty if nothing does.
std::string_view difference(const LayerFile& a, const LayerFile& b);

}  // namespace cudaimg
