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
  if (context.lock.python)
    add_venv(*context.lock.python,
             context.spec.debian() == nullptr || context.lock.python_from_conda(), files);
  if (context.cuda && context.cuda->from_wheels()) {
    add_cuda_home(*context.cuda, tree_of(contents_of(nvidia)),
                  LoaderCache(kept_file(context.base.contents(), LoaderCache::kPath)), files);
  }
  // nvcc and the build tools take the first compiler on PATH.
  for (const auto& [name, program] :
       {std::pair("cc", "gcc"), {"gcc", "gcc"}, {"c++", "g++"}, {"g++", "g++"}}) {
    if (!suffix.empty())
      files.link(kCudaHome + "/bin/" + name, fmt::format("/usr/bin/{}{}", program, suffix));
  }
  return {context.base.layer_of(files)};
}

LayerGraph::Node add_nvcc_layer(const BuildContext& context, LayerGraph::Role role,
                                LayerGraph& graph) {
  Strings inputs = {context.base.identity(), std::string(embedded("stage/nvcc.profile"))};
  for (const auto& [name, pin] : context.lock.nvcc) inputs.push_back(pin.blob.digest.str());
  const auto make = [&context] {
    PlacedLayer layer = Underlay(context).new_layer(context.workspace.processors().count());
    read_nvcc(context.lock.nvcc, context.lock.glibc, context.workspace,
              [&](const Entry& entry, const Content& content) { layer.add(entry, content); });
    return BuiltLayer{layer.finish()};
  };
  return graph.add("nvcc", inputs, make, role);
}

}  // namespace

void add_environment(const BuildContext& context, const WheelPins& wheels, bool compilers,
                     LayerGraph::Role role, Underlay& underlay, LayerGraph& graph) {
  const WheelLayers layers = add_wheel_layers(context, wheels, role, graph);
  underlay.add(layers.all, {"/" + kVenv});

  const std::string suffix =
      compilers && context.cuda && context.cuda->from_wheels() ? compiler_suffix(context) : "";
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
