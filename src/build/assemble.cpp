#include "build/assemble.h"

#include "build/check_node.h"
#include "build/compiled_layers.h"
#include "build/copy_layers.h"
#include "build/environment_layer.h"
#include "build/final_layer.h"
#include "build/run_config.h"
#include "build/source_layers.h"
#include "build/step_layers.h"
#include "build/user_layer.h"
#include "cuda/compatibility.h"

namespace cudaimg {
namespace {

/// Adds all that lies on the base. Returns the node whose facts are the findings.
LayerGraph::Node add_layers(const BuildContext& context, const RunConfig& config,
                            LayerGraph& graph) {
  const Spec& spec = context.spec;
  const Lock& lock = context.lock;
  Underlay underlay(context);
  add_environment(context, lock.wheels, spec.cuda.nvcc, LayerGraph::Role::image, underlay, graph);
  const Underlay wheels = underlay;
  const auto sources = add_source_layers(context, underlay, graph);
  add_kept_layer(context, sources, underlay, graph);
  add_copy_layers(context, underlay, graph);
  add_step_layers(context, underlay, graph);
  add_user_layer(context, underlay, graph);
  LayerGraph::Node findings = add_check(context, config, underlay, graph);
  add_final_layer(context, wheels, underlay, graph);
  return findings;
}

}  // namespace

ImagePlan plan_image(const Spec& spec, const Lock& lock, const BuildOptions& options,
                     Workspace& workspace) {
  LayerGraph graph(options.compression, workspace.cache(), nullptr);
  const BuildContext context(spec, lock, options, graph, workspace);
  add_layers(context, make_run_config(context), graph);
  return {context.base.inherited().layers, graph.recipes()};
}

AssembledImage assemble(const Spec& spec, const Lock& lock, const BuildOptions& options,
                        LayerExchange& exchange, Workspace& workspace) {
  // `gpus` and `driver` can change without making the lock stale.
  if (const auto cuda = lock.cuda()) check_compatibility(spec.cuda, cuda->version);

  LayerGraph graph(options.compression, workspace.cache(), &exchange);
  const BuildContext context(spec, lock, options, graph, workspace);
  const RunConfig config = make_run_config(context);
  const LayerGraph::Node findings = add_layers(context, config, graph);
  const LayerGraph::Nodes nodes = graph.run(context.base.inherited().layers);

  Image image = context.base.inherited();
  image.run = config;
  AssembledImage result{.stored = {},
                        .built = {},
                        .order = {},
                        .reused_layers = image.layers.size(),
                        .findings = parse_findings(findings.result.get().read_facts())};
  for (const LayerGraph::Node& node : nodes) {
    const BuiltLayer& built = result.built.emplace(node.key, node.result.get()).first->second;
    result.order.push_back(node.key);
    if (built.is_empty()) continue;
    image.layers.push_back(built.layer);
    if (built.reused) ++result.reused_layers;
  }
  result.stored = serialize(std::move(image));
  return result;
}

}  // namespace cudaimg
