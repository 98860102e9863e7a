#include "build/check_node.h"

#include <algorithm>

#include "base/embedded.h"
#include "check/check.h"

namespace cudaimg {

LayerGraph::Node add_check(const BuildContext& context, RunConfig config, const Underlay& underlay,
                           LayerGraph& graph) {
  std::erase_if(config.env, [](const auto& variable) {
    return std::ranges::count(kCheckedVariables, variable.first) == 0;
  });
  CheckOptions options = CheckOptions::from_labels(config.labels);
  options.platform = context.spec.platform;
  for (const auto& [name, pin] : context.lock.sources) {
    if (pin.has_kernels && context.cuda) options.built_from_cuda.push_back(name);
  }
  Strings inputs = underlay.keys();
  inputs.insert(inputs.end(), {CUDAIMG_VERSION, std::string(embedded("check.yaml")), config.workdir,
                               options.driver ? options.driver->str() : ""});
  for (const Architecture gpu : options.gpus) inputs.push_back(gpu.str());
  for (const Strings& list : {to_assignments(config.env), config.entrypoint, config.cmd,
                              options.allow, options.built_from_cuda})
    inputs.push_back(Digest::of_list(list).str());
  return graph.add(
      "findings", inputs,
      [underlay, config, options, &cache = context.workspace.cache()] {
        return facts_only(cache.blobs().add(serialize_findings(
                              check_image(underlay.contents(), config, options))),
                          cache);
      },
      LayerGraph::Role::facts);
}

}  // namespace cudaimg
