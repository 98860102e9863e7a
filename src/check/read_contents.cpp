#include "check/read_contents.h"

#include <fmt/core.h>

#include "archive/reader.h"
#include "archive/tar.h"
#include "contents/scanner.h"

namespace cudaimg {
namespace {

std::string scan(const fs::path& blob) {
  LayerScanner scanner;
  ArchiveReader plain(blob, ArchiveReader::Format::bare);
  // Container runtimes accept a layer that stops after the last byte of its last file.
  const std::string padding = std::string(tar_end()).append(tar_end());
  const ArchiveReader::Source rest = memory_source(padding);
  if (!plain.next()) return scanner.finish();
  ArchiveReader tar(
      [&] {
        const Bytes bytes = plain.read();
        return bytes.empty() ? rest() : bytes;
      },
      ArchiveReader::Format::tar);
  while (const auto entry = tar.next()) {
    throw_if_cancelled();
    scanner.begin(*entry);
    tar.stream([&](Bytes bytes) { scanner.write(bytes); });
  }
  return scanner.finish();
}

}  // namespace

LayerContents read_contents(const Layer& layer, Workspace& workspace) {
  const std::string digest = layer.blob.digest.str();
  const Digest key =
      Digest::of_list({"layer contents", std::to_string(LayerContents::kRevision), digest});
  try {
    if (const auto known = workspace.cache().record(key)) return LayerContents::parse(*known);
  } catch (const Error&) {
    // A damaged record is made again.
  }
  return with_context(fmt::format("cannot read the layer {}", digest), [&] {
    const fs::path blob = layer.file();
    const std::string bytes =
        workspace.processors().run(layer.blob.size, [&] { return scan(blob); });
    write_file(workspace.cache().record_path(key), bytes);
    return LayerContents::parse(bytes);
  });
}

std::vector<LayerContents> read_contents(const std::vector<Layer>& layers, Workspace& workspace) {
  std::vector<LayerContents> contents(layers.size());
  parallel_for(layers.size(), layers.size(),
               [&](size_t i) { contents[i] = read_contents(layers[i], workspace); });
  return contents;
}

}  // namespace cudaimg
