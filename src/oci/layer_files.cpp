#include "oci/layer_files.h"

#include "oci/unpack.h"

namespace cudaimg {

LayerFiles files_in(const Layer& layer) {
  LayerFiles files;
  read_layer(layer, [&](ArchiveReader& tar) {
    while (const auto entry = tar.next()) {
      Sha256 hash;
      tar.stream([&](Bytes bytes) { hash.update(bytes); });
      files.insert_or_assign(entry->path, LayerFile{*entry, hash.finish()});
    }
  });
  return files;
}

std::optional<std::string> read_final_file(const Image& image, const std::string& path) {
  std::optional<std::string> content;
  if (image.layers.empty() || image.layers.back().name.empty()) return content;
  read_layer(image.layers.back(), [&](ArchiveReader& tar) {
    while (const auto entry = tar.next()) {
      // The base may have made one of its parents a link.
      if (entry->path.ends_with(path)) content = tar.read_all();
    }
  });
  return content;
}

std::string_view difference(const LayerFile& a, const LayerFile& b) {
  if (a.entry.type != b.entry.type) return "type";
  if (a.content != b.content) return "content";
  if (a.entry.target != b.entry.target) return "target";
  if (a.entry.mode != b.entry.mode) return "mode";
  if (a.entry.owner != b.entry.owner) return "owner";
  return {};
}

}  // namespace cudaimg
