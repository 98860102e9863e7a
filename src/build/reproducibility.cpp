#include "build/reproducibility.h"

#include <fmt/core.h>

#include "base/progress.h"
#include "oci/layer_files.h"

namespace cudaimg {
namespace {

struct NoExchange final : LayerExchange {
  std::optional<BuiltLayer> find(const Digest& /*key*/) override { return std::nullopt; }
  void publish(const Layer& /*layer*/) override {}
};

std::string first_difference(const BuiltLayer& first, const BuiltLayer& second) {
  if (first.layer.diff_id == second.layer.diff_id) return "its compressed bytes differ";
  const LayerFiles a = first.is_empty() ? LayerFiles() : files_in(first.layer);
  const LayerFiles b = second.is_empty() ? LayerFiles() : files_in(second.layer);
  LayerFiles all = a;
  all.insert(b.begin(), b.end());
  for (const auto& [path, file] : all) {
    if (!a.contains(path) || !b.contains(path))
      return fmt::format("only the {} has `/{}`", a.contains(path) ? "first" : "second", path);
    if (const std::string_view what = difference(file, b.at(path)); !what.empty())
      return fmt::format("the {} of `/{}` differs", what, path);
  }
  return "the order or the extended attributes of its files differ";
}

}  // namespace

Findings compare_with_lock(const AssembledImage& image, const LayerRecords& recorded) {
  Findings findings;
  for (const Digest& key : image.order) {
    const BuiltLayer& built = image.built.at(key);
    const auto record = recorded.find(key);
    if (record == recorded.end()) continue;
    if (record->second.diff_id != built.layer.diff_id) {
      findings.push_back(
          {"layer-differs", Severity::warning,
           fmt::format("the layer `{}` holds other files than when the lock recorded it",
                       built.layer.name),
           "--check-reproducible names a file that varies; --accept-layers records the new layer"});
    } else if (!built.is_empty() && record->second.blob != built.layer.blob) {
      findings.push_back(
          {"layer-recompressed", Severity::warning,
           fmt::format(
               "the layer `{}` has the files and diff ID that the lock recorded, and another "
               "digest: a compression library's version differs",
               built.layer.name),
           "build with the cudaimg that wrote the lock, or record the new layer with "
           "--accept-layers"});
    }
  }
  return findings;
}

Findings compare_with_rebuild(const AssembledImage& image, const Spec& spec, const Lock& lock,
                              const BuildOptions& options, Workspace& workspace) {
  progress("Rebuilding", "every layer, to compare");
  NoExchange exchange;
  AssembledImage again;
  workspace.without_records([&] {
    again = assemble({{spec, lock, options, exchange}}, workspace).at(0);
  });
  if (again.order != image.order) throw Error("the project's files changed between the two builds");
  for (const Digest& key : image.order) {
    const BuiltLayer& first = image.built.at(key);
    const BuiltLayer& second = again.built.at(key);
    if (first.layer.blob == second.layer.blob) continue;
    return {{"not-reproducible", Severity::error,
             fmt::format("two builds of the layer `{}` differ: {}", first.layer.name,
                         first_difference(first, second)),
             "remove the file in the step that makes it, or keep the time, the network and random "
             "data out of it"}};
  }
  progress("Reproduced", again.stored.digest().str());
  return {};
}

}  // namespace cudaimg
