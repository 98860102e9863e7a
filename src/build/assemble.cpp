#include "build/assemble.h"

#include <fmt/core.h>

#include "build/environment_layer.h"
#include "build/final_layer.h"
#include "build/run_config.h"
#include "build/wheel_layers.h"
#include "cuda/compatibility.h"

namespace cudaimg {

AssembledImage assemble(const Spec& spec, const Lock& lock, const BuildOptions& options,
                        LayerExchange& exchange, Workspace& workspace) {
  const Compression compression = options.compression;
  const std::optional<LockedCuda> cuda = lock.cuda();
  // `gpus` and `driver` can change without making the lock stale.
  if (cuda) check_compatibility(spec.cuda, cuda->version);

  LayerGraph graph(compression);
  const BaseSystem base(spec, lock, graph, workspace);
  const WheelSource wheels(spec.pip, spec.directory, lock.wheel_target(), workspace);
  const BuildContext context{spec, lock, cuda, base, wheels, compression, workspace};
  const LayerGraph::Node environment =
      add_environment_layer(context, add_wheel_layers(context, graph), graph);
  add_final_layer(context, graph);
  const std::vector<LayerGraph::Node> nodes =
      graph.run(workspace.cache(), exchange, base.inherited().layers);

  Image image = base.inherited();
  image.run = make_run_config(image.run, spec, cuda);
  AssembledImage result{.stored = {},
                        .built = {},
                        .reused_layers = image.layers.size(),
                        .warnings = parse_warnings(environment.result.get().read_facts())};
  for (const LayerGraph::Node& node : nodes) {
    const BuiltLayer& built = result.built.emplace(node.key, node.result.get()).first->second;
    if (built.is_empty()) continue;
    image.layers.push_back(built.layer);
    if (built.reused) ++result.reused_layers;
    if (lock.layers.contains(node.key) && lock.layers.at(node.key).diff_id != built.layer.diff_id) {
      result.warnings.push_back(
          {"layer-differs",
           fmt::format("the layer `{}` holds other files than when the lock recorded it",
                       built.layer.name)});
    }
  }
  result.stored = serialize(std::move(image));
  return result;
}

}  // namespace cudaimg
