#include "build/final_layer.h"

#include "cuda/compatibility.h"
#include "cuda/verifier.h"
#include "debian/mirrors.h"

namespace cudaimg {
namespace {

/// The compiled runner and kernels. They are cached apart from the layer, which changes with every
/// pin.
class CompiledVerifier {
 public:
  CompiledVerifier(const BuildContext& context, const LockedCuda& cuda)
      : context_(context),
        options_{target_architectures(context.spec.cuda, cuda.version, cuda.cudnn),
                 !context.spec.cuda.gpus.empty()},
        nvrtc_(library_wheel("nvrtc", cuda.version)),
        runtime_(cuda.runtime_wheel) {}

  Digest key() const {
    Strings inputs = verifier_inputs(options_);
    inputs.insert(inputs.end(), {context_.base.identity(), pin_of(nvrtc_).blob.digest.str(),
                                 pin_of(runtime_).blob.digest.str()});
    for (const auto& [name, pin] : context_.lock.tool_debs.packages) {
      inputs.push_back(pin.blob.digest.str());
    }
    return Digest::of_list(inputs);
  }

  void add_to(GeneratedFiles& files) const {
    const fs::path directory =
        context_.workspace.cache().tree(key(), [&](const fs::path& output) { compile(output); });
    files.file(kVerifier, read_file(directory / "verify"), 0755);
    for (const fs::directory_entry& kernel : fs::directory_iterator(directory / "kernels")) {
      files.file(kVerifierHome + "/kernels/" + kernel.path().filename().string(),
                 read_file(kernel));
    }
  }

 private:
  const WheelPin& pin_of(const std::string& name) const {
    for (const WheelPins* pins : {&context_.lock.wheels, &context_.lock.tool_wheels}) {
      if (pins->contains(name)) return pins->at(name);
    }
    throw InvalidInput("the lock has no `" + name + "`", "run `cudaimg lock --upgrade`");
  }

  void compile(const fs::path& output) const {
    Workspace& workspace = context_.workspace;
    VerifierTools tools;
    for (const auto& [name, pin] : context_.lock.tool_debs.packages) {
      tools.compiler_debs.push_back(fetch_deb(name, context_.lock.tool_debs, workspace));
    }
    tools.nvrtc_wheel = context_.wheels.fetch(nvrtc_, pin_of(nvrtc_));
    tools.runtime_wheel = context_.wheels.fetch(runtime_, pin_of(runtime_));
    const Root base = context_.base.root();
    workspace.processors().run(Slots::kUrgent, [&] {
      compile_verifier(options_, tools, base, workspace.cache(), output);
    });
  }

  const BuildContext& context_;
  VerifierOptions options_;
  std::string nvrtc_;
  std::string runtime_;
};

}  // namespace

void add_final_layer(const BuildContext& context, LayerGraph& graph) {
  std::optional<CompiledVerifier> verifier;
  if (context.cuda) verifier.emplace(context, *context.cuda);
  const std::string pins = format_pins(context.lock);
  graph.add(verifier ? "test kernel" : "pins",
            {context.base.identity(), pins, verifier ? verifier->key().str() : ""},
            [verifier, pins, &context] {
              GeneratedFiles files;
              files.file(kVerifierHome + "/pins", pins);
              if (verifier) verifier->add_to(files);
              return BuiltLayer{context.base.layer_of(files)};
            });
}

}  // namespace cudaimg
