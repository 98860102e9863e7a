#include "check/read_contents.h"

#include <fmt/core.h>

#include "contents/abridge.h"
#include "contents/scanner.h"
#include "oci/unpack.h"

namespace cudaimg {
namespace {

std::string scan(const Layer& layer) {
  LayerScanner scanner;
  read_layer(layer, [&](ArchiveReader& tar) {
    while (const auto entry = tar.next()) {
      throw_if_cancelled();
      scanner.begin(*entry);
      tar.stream([&](Bytes bytes) { scanner.write(bytes); });
    }
  });
  return scanner.finish();
}

}  // namespace

LayerContents read_contents(const Layer& layer, Workspace& workspace) {
  const std::string digest = layer.blob.digest.str();
  const Digest key =
      Digest::of_list({"layer contents", std::to_string(LayerContents::kRevision), digest});
  if (const auto known = workspace.cache().record(key)) return LayerContents::parse(*known);
  return with_context(fmt::format("cannot read the layer {}", digest), [&] {
    layer.open();  // A download needs no processor.
    const std::string bytes =
        workspace.processors().run(layer.blob.size, [&] { return scan(layer); });
    workspace.cache().add_record(key, bytes);
    return LayerContents::parse(bytes);
  });
}

std::vector<LayerContents> read_contents(const std::vector<Layer>& layers, Workspace& workspace) {
  std::vector<LayerContents> contents(layers.size());
  parallel_for(layers.size(), layers.size(),
               [&](size_t i) { contents[i] = abridged(read_contents(layers[i], workspace)); });
  return contents;
}

}  // namespace cudaimg
