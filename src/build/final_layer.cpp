#include "build/final_layer.h"

#include <set>

#include "archive/tar.h"
#include "cuda/compatibility.h"
#include "cuda/verifier.h"
#include "debian/mirrors.h"
#include "sbom/inventory.h"

namespace cudaimg {
namespace {

const WheelPin& pin_of(const std::string& name, const Lock& lock) {
  for (const WheelPins* pins : {&lock.wheels, &lock.tool_wheels}) {
    if (pins->contains(name)) return pins->at(name);
  }
  throw InvalidInput("the lock has no `" + name + "`", "run `cudaimg lock --upgrade`");
}

/// The runner and the kernels, as a tar archive.
std::string compile(const BuildContext& context, const LockedCuda& cuda,
                    const VerifierOptions& options) {
  const auto fetch = [&](const std::string& name) {
    return context.wheels.fetch(name, pin_of(name, context.lock));
  };
  Workspace& workspace = context.workspace;
  VerifierTools tools{.compiler_debs = {},
                      .nvrtc_wheel = fetch(library_wheel("nvrtc", cuda.version)),
                      .runtime_wheel = cuda.from_wheels() ? fetch(cuda.runtime_wheel) : fs::path(),
                      .base_runtime = base_runtime_path(cuda.version)};
  for (const auto& [name, pin] : context.lock.tool_debs.packages) {
    tools.compiler_debs.push_back(fetch_deb(name, context.lock.tool_debs, workspace));
  }
  const Root base = context.base.root();
  const TempPath output = workspace.cache().scratch();
  workspace.processors().run(Slots::kUrgent, [&] {
    compile_verifier(options, tools, base, workspace.cache(), output.path());
  });

  std::string tar = tar_file(kVerifier, read_file(output / "verify"), 0755);
  for (const fs::path& kernel :
       std::set<fs::path>(fs::directory_iterator(output / "kernels"), {})) {
    tar += tar_file(kVerifierHome + "/kernels/" + kernel.filename().string(), read_file(kernel));
  }
  return tar.append(tar_end());
}

/// An empty layer whose facts are the compiled files. The final layer changes with every pin, and
/// this spares it the compilers.
LayerGraph::Node add_compilation(const BuildContext& context, const LockedCuda& cuda,
                                 LayerGraph& graph) {
  const VerifierOptions options{target_architectures(context.spec.cuda, cuda.version, cuda.cudnn),
                                !context.spec.cuda.gpus.empty()};
  Strings inputs = verifier_inputs(options);
  inputs.push_back(context.base.identity());
  for (const std::string& wheel : {library_wheel("nvrtc", cuda.version), cuda.runtime_wheel}) {
    if (!wheel.empty()) inputs.push_back(pin_of(wheel, context.lock).blob.digest.str());
  }
  for (const auto& [name, pin] : context.lock.tool_debs.packages)
    inputs.push_back(pin.blob.digest.str());
  return graph.add("compiled kernels", inputs, [options, &context, &cuda] {
    const Blob files = context.workspace.cache().blobs().add(compile(context, cuda, options));
    return BuiltLayer{context.base.layer_of({}), files};
  });
}

std::string inventory_of(const BuildContext& context) {
  Inventory inventory;
  inventory.scan(context.base.root(), context.workspace.cache());
  for (const auto& [name, pin] : context.lock.wheels) inventory.add_python(name, pin.version);
  return inventory.str();
}

/// The layer's files that need no compiler, by path.
std::map<std::string, std::string> plain_files(const BuildContext& context) {
  const VerifyRequest& request = context.spec.verify;
  std::map<std::string, std::string> files;
  if (context.cuda) files = verifier_data(request.imports, request.run, request.allow);
  files[kVerifierHome + "/pins"] = format_pins(context.lock);
  return files;
}

}  // namespace

void add_final_layer(const BuildContext& context, LayerGraph& graph) {
  std::optional<LayerGraph::Node> compiled;
  if (context.cuda) compiled = add_compilation(context, *context.cuda, graph);
  const auto plain = plain_files(context);
  Strings inputs = {context.base.identity(), compiled ? compiled->key.str() : ""};
  for (const auto& [path, content] : plain) inputs.push_back(content);
  graph.add(compiled ? "test kernel" : "pins", inputs, [compiled, plain, &context] {
    GeneratedFiles files;
    for (const auto& [path, content] : plain) files.file(path, content);
    files.file(kInventoryPath, inventory_of(context));
    const std::string archive = compiled ? compiled->result.get().read_facts() : "";
    ArchiveReader tar(memory_source(archive), ArchiveReader::Format::tar);
    while (const auto entry = tar.next()) files.file(entry->path, tar.read_all(), entry->mode);
    return BuiltLayer{context.base.layer_of(files)};
  });
}

}  // namespace cudaimg
