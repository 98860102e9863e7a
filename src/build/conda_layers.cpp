#include "build/conda_layers.h"

#include <fmt/core.h>

#include "build/grouping.h"
#include "conda/package.h"
#include "cuda/catalogue.h"
#include "oci/layer_writer.h"

namespace cudaimg {
namespace {

BuiltLayer build_layer(const Strings& names, const Lock& lock, Compression compression,
                       Workspace& workspace) {
  std::vector<std::optional<CondaPackage>> packages(names.size());
  const auto each = [&](size_t threads, const auto& work) {
    parallel_for(names.size(), threads, [&](size_t i) {
      with_context(fmt::format("cannot install `{}` {}", names[i], lock.conda.at(names[i]).version),
                   [&] { work(i); });
    });
  };
  each(Workspace::kConnections,
       [&](size_t i) { packages[i].emplace(lock.conda.at(names[i]), workspace); });
  return workspace.processors().run(Slots::kUrgent, [&] {
    LayerWriter layer(workspace.cache().blobs(), compression, workspace.processors().count());
    each(1, [&](size_t i) {
      packages[i]->install(
          lock.wheel_target().python,
          [&](const Entry& entry, const Content& content) { layer.add(entry, content); });
    });
    return BuiltLayer{layer.finish()};
  });
}

}  // namespace

LayerGraph::Nodes add_conda_layers(const Lock& lock, LayerGraph& graph, Workspace& workspace) {
  LayerGraph::Nodes nodes;
  FilePins pins = lock.conda;
  for (const std::string& name : CudaCatalogue::get().conda_runtime) pins.erase(name);
  for (const PackageGroup& group : group_conda(pins)) {
    Strings inputs = {lock.wheel_target().python.first(2).str()};
    for (const std::string& name : group.packages)
      inputs.push_back(lock.conda.at(name).blob.digest.str());
    nodes.push_back(
        graph.add("conda " + group.name, inputs,
                  [names = group.packages, &lock, compression = graph.compression(), &workspace] {
                    return build_layer(names, lock, compression, workspace);
                  }));
  }
  return nodes;
}

}  // namespace cudaimg
