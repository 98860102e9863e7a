#include "build/locking.h"

#include "build/source_layers.h"

namespace cudaimg {

LockFile lock_spec(const Variants& variants, const LockOptions& options, Workspace& workspace) {
  const auto inspectors = [&](const Spec& spec) -> Inspector {
    return [&](const Lock& draft, const SourcePin& pin) {
      const BuildOptions defaults;
      LayerGraph graph(defaults.compression, workspace.cache());
      return inspect_source(BuildContext(spec, draft, defaults, graph, workspace), pin, graph);
    };
  };
  return update_lock(variants, options, inspectors, workspace);
}

}  // namespace cudaimg
