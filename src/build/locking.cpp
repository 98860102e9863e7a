#include "build/locking.h"

#include "build/source_layers.h"

namespace cudaimg {

Lock lock_spec(const Spec& spec, const LockOptions& options, Workspace& workspace) {
  const auto inspect = [&](const Lock& draft, const SourcePin& pin) {
    const BuildOptions defaults;
    LayerGraph graph(defaults.compression, workspace.cache(), nullptr);
    return inspect_source(BuildContext(spec, draft, defaults, graph, workspace), pin, graph);
  };
  return update_lock(spec, options, inspect, workspace);
}

}  // namespace cudaimg
