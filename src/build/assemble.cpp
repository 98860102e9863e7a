#include "build/assemble.h"

#include <deque>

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

/// One image's part of a graph.
class Assembly {
 public:
  Assembly(const ImageOrder& order, LayerGraph& graph, Workspace& workspace)
      : context_(order.spec, order.lock, order.options, graph, workspace),
        config_(make_run_config(context_)),
        findings_(add_layers(context_, config_, graph)),
        nodes_(graph.end_image(context_.base.inherited().layers)) {}

  /// Call after the graph has run. `earlier` has the keys of the images before this one, whose
  /// layers count as reused, and gains its own.
  AssembledImage finish(std::set<Digest>& earlier) const {
    Image image = context_.base.inherited();
    image.run = config_;
    AssembledImage result{.stored = {},
                          .built = {},
                          .order = {},
                          .reused_layers = image.layers.size(),
                          .findings = parse_findings(findings_.result.get().read_facts())};
    for (const LayerGraph::Node& node : nodes_) {
      const BuiltLayer& built = result.built.emplace(node.key, node.result.get()).first->second;
      result.order.push_back(node.key);
      if (built.is_empty()) continue;
      image.layers.push_back(built.layer);
      if (!earlier.insert(node.key).second || built.reused) ++result.reused_layers;
    }
    result.stored = serialize(std::move(image));
    return result;
  }

 private:
  BuildContext context_;
  RunConfig config_;
  LayerGraph::Node findings_;
  LayerGraph::Nodes nodes_;
};

}  // namespace

ImagePlan plan_image(const Spec& spec, const Lock& lock, const BuildOptions& options,
                     Workspace& workspace) {
  LayerGraph graph(options.compression, workspace.cache());
  const BuildContext context(spec, lock, options, graph, workspace);
  add_layers(context, make_run_config(context), graph);
  return {context.base.inherited().layers, graph.recipes()};
}

std::vector<AssembledImage> assemble(const std::vector<ImageOrder>& orders, Workspace& workspace) {
  LayerGraph graph(orders.at(0).options.compression, workspace.cache());
  std::deque<Assembly> assemblies;
  for (const ImageOrder& order : orders) {
    // `gpus` and `driver` can change without making the lock stale.
    if (const auto cuda = order.lock.cuda()) check_compatibility(order.spec.cuda, cuda->version);
    graph.begin_image(order.exchange);
    assemblies.emplace_back(order, graph, workspace);
  }
  graph.run();
  std::vector<AssembledImage> images;
  images.reserve(orders.size());
  std::set<Digest> earlier;
  for (const Assembly& assembly : assemblies) images.push_back(assembly.finish(earlier));
  return images;
}

}  // namespace cudaimg
