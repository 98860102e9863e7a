#include "build/environment_layer.h"

#include <fmt/core.h>

#include "base/embedded.h"
#include "cuda/catalogue.h"
#include "cuda/home.h"
#include "cuda/toolchain.h"
#include "python/venv.h"
#include "rootfs/system.h"

namespace cudaimg {
namespace {

/// "-12" for the newest locked g++ that nvcc accepts; empty if the base's own is to be used.
std::string compiler_suffix(const BuildContext& context) {
  for (int major = CudaCatalogue::get().newest_gcc(context.cuda->version); major > 0; --major) {
    std::string suffix = fmt::format("-{}", major);
    if (context.lock.debs.packages.contains("g++" + suffix) ||
        context.lock.stage.debs.packages.contains("g++" + suffix))
      return suffix;
  }
  return {};
}

BuiltLayer build_layer(const BuildContext& context, const LayerGraph::Nodes& nvidia,
                       const std::string& suffix) {
  GeneratedFiles files;
  if (context.lock.python) {
    add_venv(*context.lock.python,
             context.spec.debian() == nullptr || context.lock.python_from_conda(), files);
  }
  if (context.cuda && context.cuda->is_assembled()) {
    add_cuda_home(
        *context.cuda, tree_of(contents_of(nvidia)),
        LoaderCache(kept_file(context.base.contents(), LoaderCache::kPath), context.spec.platform),
        files);
  }
  // nvcc and the build tools take the first compiler on PATH.
  for (const auto& [name, program] :
       {std::pair("cc", "gcc"), {"gcc", "gcc"}, {"c++", "g++"}, {"g++", "g++"}}) {
    if (!suffix.empty())
      files.link(kCudaHome + "/bin/" + name, fmt::format("/usr/bin/{}{}", program, suffix));
  }
  PlacedLayer layer = Underlay(context).new_layer();
  layer.add(files);
  return {layer.finish()};
}

/// A layer that is the same on any base.
LayerGraph::Node add_toolkit_layer(const std::string& name, const Strings& inputs,
                                   const std::function<void(const EntrySink&)>& each,
                                   const BuildContext& context, LayerGraph::Role role,
                                   LayerGraph& graph) {
  const auto make = [each, &context] {
    LayerWriter layer(context.workspace.cache().blobs(), context.options.compression,
                      context.workspace.processors().count());
    each([&](const Entry& entry, const Content& content) { layer.add(entry, content); });
    return BuiltLayer{layer.finish()};
  };
  return graph.add(name, inputs, make, role);
}

LayerGraph::Node add_nvcc_layer(const BuildContext& context, LayerGraph::Role role,
                                LayerGraph& graph) {
  const Lock& lock = context.lock;
  Strings inputs = {lock.glibc.str(), std::string(embedded("stage/nvcc.profile"))};
  for (const auto& [name, pin] : lock.nvcc) inputs.push_back(pin.blob.digest.str());
  return add_toolkit_layer(
      "nvcc", inputs,
      [&](const EntrySink& sink) { read_nvcc(lock.nvcc, lock.glibc, context.workspace, sink); },
      context, role, graph);
}

/// The programs of the time load any of an old CUDA's libraries without saying so. So it comes
/// whole, unless the spec lists some.
LayerGraph::Nodes add_runtime_layers(const BuildContext& context, LayerGraph::Role role,
                                     LayerGraph& graph) {
  LayerGraph::Nodes nodes;
  for (const std::string& name : CudaCatalogue::get().conda_runtime) {
    if (!context.lock.conda.contains(name)) continue;
    const FilePin& pin = context.lock.conda.at(name);
    Strings libraries;
    if (name == "cudatoolkit" &&
        context.spec.cuda.libraries != CudaCatalogue::get().default_libraries) {
      libraries = context.spec.cuda.libraries;
      libraries.emplace_back("cudart");
    }
    const auto each = [libraries, &pin, &context](const EntrySink& sink) {
      read_runtime(pin, libraries, context.workspace, sink);
    };
    nodes.push_back(add_toolkit_layer(name, {pin.blob.digest.str(), join(libraries, " ")}, each,
                                      context, role, graph));
  }
  return nodes;
}

}  // namespace

void add_environment(const BuildContext& context, const WheelPins& wheels, bool compilers,
                     LayerGraph::Role role, Underlay& underlay, LayerGraph& graph) {
  WheelLayers layers = add_wheel_layers(context, wheels, role, graph);
  underlay.add(layers.all, {"/" + kVenv});
  for (const LayerGraph::Node& node : add_runtime_layers(context, role, graph)) {
    underlay.add(node, {"/" + kCudaHome});
    layers.nvidia.push_back(node);
  }

  const std::string suffix =
      compilers && context.cuda && context.cuda->is_assembled() ? compiler_suffix(context) : "";
  Strings inputs = keys_of(layers.nvidia);
  inputs.insert(inputs.end(),
                {context.base.identity(), context.lock.python ? context.lock.python->path : "",
                 context.cuda ? context.cuda->version.str() : "", suffix});
  const auto make = [nvidia = layers.nvidia, suffix, &context] {
    return build_layer(context, nvidia, suffix);
  };
  underlay.add(graph.add("environment", inputs, make, role), {"/" + kVenv, "/" + kCudaHome});
  if (compilers && !context.lock.nvcc.empty())
    underlay.add(add_nvcc_layer(context, role, graph), {"/" + kCudaHome});
}

}  // namespace cudaimg
