#include "build/assemble.h"

#include "archive/tar.h"
#include "build/environment_layer.h"
#include "build/final_layer.h"
#include "build/run_config.h"
#include "build/wheel_layers.h"
#include "cuda/compatibility.h"

namespace cudaimg {

AssembledImage assemble(const Spec& spec, const Lock& lock, Workspace& workspace) {
  const std::optional<LockedCuda> cuda = find_cuda(lock.wheels);
  // `gpus` and `driver` can change without making the lock stale.
  if (cuda) check_compatibility(spec.cuda, cuda->version);

  LayerGraph graph;
  const BaseSystem base(spec, lock, graph, workspace);
  const WheelSource wheels(spec.pip, spec.directory, lock.wheel_target(), workspace);
  const BuildContext context{spec, lock, cuda, base, wheels, workspace};
  const LayerGraph::Node environment =
      add_environment_layer(context, add_wheel_layers(context, graph), graph);
  add_final_layer(context, graph);

  AssembledImage result{.image = base.inherited(),
                        .reused_layers = base.inherited().layers.size(),
                        .has_cuda = cuda.has_value(),
                        .warnings = {}};
  result.image.run = make_run_config(base.inherited().run, spec, cuda);
  for (const BuiltLayer& built : graph.run(workspace.cache())) {
    // As for the bytecode of a wheel with no Python in it.
    if (built.layer.diff_id == Digest::of(tar_end())) continue;
    result.image.layers.push_back(built.layer);
    if (built.reused) ++result.reused_layers;
  }
  result.warnings = parse_warnings(
      read_file(workspace.cache().blobs().path(environment.result.get().facts.value().digest)));
  return result;
}

}  // namespace cudaimg
