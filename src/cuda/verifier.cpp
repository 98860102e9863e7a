#include "cuda/verifier.h"

#include <fmt/core.h>

#include <set>

#include "archive/root_writer.h"
#include "base/embedded.h"
#include "cuda/home.h"
#include "debian/deb_file.h"
#include "rootfs/system.h"
#include "sandbox/sandbox.h"

namespace cudaimg {
namespace {

const std::string kLibraries = "/" + kCudaHome + "/lib64";

/// The embedded C and CUDA files, by their paths.
std::map<std::string, std::string_view> sources() {
  std::map<std::string, std::string_view> found;
  for (const auto& [path, text] : embedded_files()) {
    if ((path.starts_with("kernel/") || path.starts_with("probes/")) && !path.ends_with(".py"))
      found.emplace(path, text);
  }
  return found;
}

Strings definitions(const VerifierOptions& options) {
  Strings numbers;
  for (const Architecture gpu : options.architectures)
    numbers.push_back(std::to_string(gpu.number));
  return {"-DARCHITECTURES=" + join(numbers, ","),
          fmt::format("-DGPUS_LISTED={:d}", options.gpus_listed),
          fmt::format("-DMACHINE_CODE={:d}", options.machine_code)};
}

/// A scratch directory, seen as /tmp in a read-only view of the base.
class VerifierStage {
 public:
  VerifierStage(const Root& base, Platform platform, const Cache& cache, fs::path output)
      : base_(base), platform_(platform), scratch_(cache.scratch()), output_(std::move(output)) {
    for (const char* name : {"kernel", "probes", "tools"}) fs::create_directory(scratch_ / name);
    for (const auto& [path, text] : sources()) write_file(scratch_ / path, text);
  }

  void add_package(const fs::path& deb) const { extract_deb(deb, Root(scratch_ / "tools")); }

  void add_libraries(const VerifierTools& tools) const {
    RootWriter writer{Root(scratch_.path())};
    tools.read_cuda([&](Entry entry, const Content& content) {
      entry.path = name_of(entry.path);
      if (entry.path.starts_with("lib") &&
          !match(entry.path, R"(lib(cudart|nvrtc|nvrtc-builtins)\.so.*)").empty())
        writer.add(entry, content);
    });
  }

  /// The path in the stage of a library that was added, or else of the base's.
  std::string library(const std::string& name) const {
    for (const auto& [directory, seen_as] : {std::pair(scratch_.path(), std::string("/tmp")),
                                             {base_.locate(kLibraries), kLibraries}}) {
      std::error_code absent;
      for (const fs::path& file :
           std::set<fs::path>(fs::directory_iterator(directory, absent), {})) {
        if (file.filename().string().starts_with("lib" + name + ".so."))
          return seen_as + "/" + file.filename().string();
      }
    }
    throw Error(fmt::format("the image's CUDA has no lib{}", name));
  }

  /// Compiles and links a C program. The compiler runs on the glibc that was locked with it, so any
  /// base will do, and the program is linked to the base's.
  void compile_c(const Strings& inputs, const std::string& program) const {
    const std::string start_files = "tools/usr/lib/" + platform_.triplet();
    const std::string own_glibc = "tools" + glibc_directory(Root(scratch_ / "tools"), platform_);
    const std::string glibc = glibc_directory(base_, platform_);
    Strings command = {own_glibc + "/" + name_of(platform_->loader), "--library-path", own_glibc};
    command.insert(
        command.end(),
        {"tools/usr/bin/tcc", "-nostdinc", "-nostdlib", "-I" + start_files + "/tcc/include",
         "-Itools/usr/include/" + platform_.triplet(), "-Itools/usr/include", "-L" + glibc, "-o",
         program, start_files + "/crt1.o", start_files + "/crti.o", glibc + "/libc.so.6",
         glibc + "/libdl.so.2"});
    // On arm64 that header needs the kernel's, and nothing here uses what it declares.
    command.emplace_back("-D_BITS_SIGCONTEXT_H");
    command.insert(command.end(), inputs.begin(), inputs.end());
    command.insert(command.end(), {start_files + "/libc_nonshared.a",
                                   start_files + "/tcc/libtcc1.a", start_files + "/crtn.o"});
    run(command);
  }

  void run(const Strings& command) const {
    run_build_step({.root = base_.directory(),
                    .read_only = true,
                    .binds = {{scratch_.path(), "/tmp", true}, {output_, "/tmp/out", true}},
                    .command = command,
                    .env = {{"LD_LIBRARY_PATH", "/tmp:" + kLibraries}},
                    .workdir = "/tmp"});
  }

 private:
  const Root& base_;
  Platform platform_;
  TempPath scratch_;
  fs::path output_;
};

}  // namespace

Strings verifier_inputs(const VerifierOptions& options) {
  Strings inputs = definitions(options);
  for (const auto& [path, text] : sources()) inputs.emplace_back(text);
  return inputs;
}

std::map<std::string, std::string> verifier_data(const Strings& imports, const Strings& commands,
                                                 const Strings& allowed,
                                                 const std::vector<Architecture>& unsupported) {
  std::string plan;
  for (const std::string& name : imports) plan += fmt::format("import {}{}", name, '\0');
  for (const std::string& command : commands) plan += fmt::format("run {}{}", command, '\0');
  for (const std::string& id : allowed) plan += fmt::format("allow {}{}", id, '\0');
  for (const Architecture gpu : unsupported)
    plan += fmt::format("unsupported {}.{}", gpu.number, '\0');
  return {{kVerifierHome + "/plan", plan},
          {kVerifierHome + "/frameworks.py", std::string(embedded("probes/frameworks.py"))},
          {kVerifierHome + "/kernels/kernels.cu", std::string(embedded("kernel/kernels.cu"))}};
}

void compile_verifier(const VerifierOptions& options, const VerifierTools& tools, const Root& base,
                      const Cache& cache, const fs::path& output) {
  const VerifierStage stage(base, options.platform, cache, output);
  for (const fs::path& deb : tools.compiler_debs) stage.add_package(deb);

  Strings runner = definitions(options);
  for (const auto& [path, text] : sources()) {
    if (path.starts_with("probes/") && path.ends_with(".c")) runner.push_back(path);
  }
  stage.add_libraries(tools);
  runner.push_back(stage.library("cudart"));
  stage.compile_c(runner, "out/verify");

  stage.compile_c({"kernel/compile.c", stage.library("nvrtc"), definitions(options).back()},
                  "compile");
  fs::create_directory(output / "kernels");
  const std::string oldest = fmt::format("compute_{}", options.architectures.at(0).number);
  Strings command = {"./compile", "kernel/kernels.cu", oldest, "out/kernels/" + oldest + ".ptx"};
  for (const Architecture gpu : options.architectures) {
    if (options.machine_code)
      command.insert(command.end(), {gpu.str(), "out/kernels/" + gpu.str() + ".cubin"});
  }
  stage.run(command);
}

}  // namespace cudaimg
