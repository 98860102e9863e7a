#include "contents/abridge.h"

namespace cudaimg {

LayerContents abridged(LayerContents contents) {
  std::erase_if(contents.entries, [&](const Entry& entry) {
    const std::string& path = entry.path;
    const Bytes name = Bytes(path).substr(path.rfind('/') + 1);
    // A file that is named like a library may replace one.
    return entry.type == EntryType::file && (entry.mode & 0111U) == 0 &&
           path.find("-packages/") != Bytes::npos && !name.starts_with(kWhiteout) &&
           name.find(".so") == Bytes::npos && !contents.binaries.contains(path) &&
           !contents.files.contains(path);
  });
  contents.entries.shrink_to_fit();
  return contents;
}

}  // namespace cudaimg
