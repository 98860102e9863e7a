#include "build/final_layer.h"

#include <algorithm>

#include "base/embedded.h"
#include "build/compiled_layers.h"
#include "build/copy_layers.h"
#include "check/check.h"
#include "conda/package.h"
#include "cuda/catalogue.h"
#include "cuda/compatibility.h"
#include "cuda/verifier.h"
#include "debian/mirrors.h"
#include "sandbox/stage.h"
#include "sbom/inventory.h"

namespace cudaimg {
namespace {

/// The packages that hold the runtime and NVRTC, unless the base does.
FilePins cuda_packages(const Lock& lock, const LockedCuda& cuda) {
  if (cuda.origin == LockedCuda::Origin::conda) return {*lock.conda.find("cudatoolkit")};
  FilePins pins = lock.tool_wheels;
  for (const char* library : {"cudart", "nvrtc"}) {
    if (const auto pin = lock.wheels.find(library_wheel(library, cuda.version));
        pin != lock.wheels.end())
      pins.insert(*pin);
  }
  return pins;
}

/// The runner and the kernels, as a tar archive.
Blob compile(const BuildContext& context, const LockedCuda& cuda, const VerifierOptions& options) {
  Workspace& workspace = context.workspace;
  std::vector<std::function<void(const EntrySink&)>> packages;
  for (const auto& item : cuda_packages(context.lock, cuda)) {
    if (cuda.origin == LockedCuda::Origin::conda) {
      packages.emplace_back([package = CondaPackage(item.second, workspace)](
                                const EntrySink& sink) { package.read(sink); });
    } else {
      packages.push_back(FileSet::archive(item.second.blob, [file = context.wheels.fetch(
                                                                 item.first, item.second)] {
                           return file;
                         }).each);
    }
  }
  VerifierTools tools{{}, [&](const EntrySink& sink) {
                        for (const auto& read : packages) read(sink);
                      }};
  for (const auto& [name, pin] : context.lock.tool_debs.packages) {
    tools.compiler_debs.push_back(fetch_deb(name, context.lock.tool_debs, workspace));
  }
  const Root base = context.base.root();
  const TempPath output = workspace.cache().scratch();
  workspace.processors().run(Slots::kUrgent, [&] {
    compile_verifier(options, tools, base, workspace.cache(), output.path());
  });

  return store_as_tar(FileSet::directory(output.path(), {}, workspace).under(kVerifierHome).each,
                      workspace.cache());
}

/// An empty layer whose facts are the compiled files. The final layer changes with every pin, and
/// this spares it the compilers.
LayerGraph::Node add_compilation(const BuildContext& context, const LockedCuda& cuda,
                                 LayerGraph& graph) {
  const VerifierOptions options{target_architectures(context.spec.cuda, cuda.version, cuda.cudnn),
                                cuda.version >= Version{11, 1}, !context.spec.cuda.gpus.empty(),
                                context.spec.platform};
  Strings inputs = verifier_inputs(options);
  inputs.push_back(context.base.identity());
  for (const auto& [name, pin] : cuda_packages(context.lock, cuda))
    inputs.push_back(pin.blob.digest.str());
  for (const auto& [name, pin] : context.lock.tool_debs.packages)
    inputs.push_back(pin.blob.digest.str());
  return graph.add(
      "compiled kernels", inputs,
      [options, &context, &cuda] {
        return facts_only(compile(context, cuda, options), context.workspace.cache());
      },
      LayerGraph::Role::facts);
}

/// A step may install or remove packages, so after one the whole image is read.
std::string inventory_of(const BuildContext& context, const Underlay& underlay) {
  Inventory inventory;
  const Root base = context.base.root();
  if (context.spec.run.empty()) {
    inventory.scan(base, base, context.workspace.cache());
    for (const auto& [name, pin] : context.lock.wheels) inventory.add_python(name, pin.version);
    for (const auto& [name, pin] : context.lock.sources)
      inventory.add_python(name, pin.metadata.version);
  } else {
    inventory.scan(Stage(underlay.layers(), context.workspace).root(), base,
                   context.workspace.cache());
  }
  for (const auto& [name, pin] : context.lock.conda) {
    if (std::ranges::count(CudaCatalogue::get().conda_runtime, name) > 0)
      inventory.add("conda", {name, pin.version});
  }
  return inventory.str();
}

/// Unless the spec lists `gpus`, the image is for those that its wheels have code for.
std::vector<Architecture> unsupported_gpus(const BuildContext& context, const Underlay& wheels) {
  if (!context.spec.cuda.gpus.empty()) return {};
  std::vector<Architecture> gpus =
      target_architectures(context.spec.cuda, context.cuda->version, context.cuda->cudnn);
  const std::vector<Architecture> supported =
      supported_architectures(wheels.contents(), gpus, std::nullopt, context.spec.platform);
  std::erase_if(gpus, [&](Architecture gpu) { return std::ranges::count(supported, gpu) > 0; });
  return gpus;
}

}  // namespace

void add_final_layer(const BuildContext& context, const Underlay& wheels, const Underlay& underlay,
                     LayerGraph& graph) {
  LayerGraph::Nodes compiled = add_user_kernels(context, graph);
  if (context.cuda) compiled.push_back(add_compilation(context, *context.cuda, graph));
  const auto data = [&context](const std::vector<Architecture>& unsupported) {
    const VerifyRequest& request = context.spec.verify;
    std::map<std::string, std::string> files;
    if (context.cuda)
      files = verifier_data(request.imports, request.run, request.allow, unsupported);
    files[kVerifierHome + "/pins"] = format_pins(context.lock);
    return files;
  };
  const Underlay below = underlay.near({"/" + kVerifierHome});
  Strings inputs = below.shapes();
  for (const Strings& keys : {keys_of(compiled), wheels.keys()})
    inputs.insert(inputs.end(), keys.begin(), keys.end());
  for (const auto& [path, content] : data({})) inputs.push_back(content);
  inputs.emplace_back(embedded("check.yaml"));

  graph.add(context.cuda ? "test kernel" : "pins", inputs, [=, &context] {
    GeneratedFiles files;
    files.file(kInventoryPath, inventory_of(context, underlay));
    for (const auto& [path, content] :
         data(context.cuda ? unsupported_gpus(context, wheels) : std::vector<Architecture>()))
      files.file(path, content);
    PlacedLayer layer = below.new_layer();
    layer.add(files);
    for (const LayerGraph::Node& node : compiled) add_archive(node, layer);
    return BuiltLayer{layer.finish()};
  });
}

}  // namespace cudaimg
