#include <fmt/core.h>

#include "base/process.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cuda/catalogue.h"
#include "run/host_gpus.h"
#include "sandbox/sandbox.h"

namespace cudaimg {
namespace {

using Json = nlohmann::json;

/// The answer, in both its forms.
class Report {
 public:
  void line(std::string_view label, std::string_view text) {
    text_ += fmt::format("{:<11}{}\n", label, text);
  }
  const std::string& text() const { return text_; }

  Json json = {{"gpus", Json::array()}};

 private:
  std::string text_;
};

void describe_gpus(Report& report) {
  const auto driver = HostDriver::find();
  report.json["driver"] = nullptr;
  if (!driver) return report.line("driver", "none: images build here, and are verified elsewhere");
  const HostGpus host = HostGpus::ask(*driver);
  report.json["driver"] = {{"cuda", host.cuda.str()}};
  report.line("driver", "for CUDA up to " + host.cuda.str() +
                            (host.gpus.empty() ? ", with no visible GPU" : ""));
  for (const HostGpus::Gpu& gpu : host.gpus) {
    std::map<HostGpus::Support, Strings> releases;
    for (const auto& [release, architectures] : CudaCatalogue::get().releases)
      releases[host.support(release, gpu)].push_back(release.str());
    const Strings& native = releases[HostGpus::Support::machine_code];
    const Strings& ptx = releases[HostGpus::Support::ptx];
    report.json["gpus"].push_back({{"name", gpu.name},
                                   {"architecture", gpu.architecture.str()},
                                   {"cuda", native},
                                   {"cuda_through_ptx", ptx}});
    report.line("GPU", fmt::format("{}, {}", gpu.name, gpu.architecture.str()));
    report.line("", native.empty()
                        ? "no CUDA that this driver runs has machine code for it"
                        : fmt::format("runs CUDA {} to {}", native.front(), native.back()));
    if (!ptx.empty()) {
      report.line("", fmt::format("runs CUDA {} to {} only where a program has PTX", ptx.front(),
                                  ptx.back()));
    }
  }
}

/// Returns whether builds can run.
bool describe_sandbox(const Cache& cache, Report& report) {
  const TempPath layer = cache.scratch();
  const TempPath changes = cache.scratch();
  std::string state = "overlay";
  try {
    if (sandbox_mode(Sandbox::Purpose::build) == SandboxMode::chroot) {
      state = "chroot";
      report.line(
          "sandbox",
          "a plain chroot, since namespaces are denied: steps and `run` copy the image first");
    } else {
      const Overlay overlay({layer.path()}, changes.path());
      report.line("sandbox", "user namespaces, with overlays");
    }
  } catch (const OverlayError&) {
    state = "copy";
    report.line(
        "sandbox",
        "user namespaces, but no overlays in the cache: steps and `run` copy the image first");
  } catch (const Error& error) {
    state = "none";
    report.line("sandbox", fmt::format("{}; {}", error.what(), error.hint));
  }
  report.json["sandbox"] = state;
  return state != "none";
}

}  // namespace

int doctor_command(const Arguments& arguments, Workspace& workspace) {
  Report report;
  try {
    describe_gpus(report);
  } catch (const Error& error) {
    report.line("driver", error.what());
  }
  const bool can_build = describe_sandbox(workspace.cache(), report);
  for (const auto& [name, purpose] :
       {std::pair("uv", "locking `pip` and CUDA 12 or newer"),
        {"micromamba", "locking `conda`, other Pythons, older CUDAs and nvcc 12"},
        {"gpgv", "locking OS packages"},
        {"qemu-aarch64-static", "linux/arm64 images"},
        {"git", "git requirements"},
        {"mksquashfs", "squashfs: output"}}) {
    const auto program = find_program(name);
    report.json["programs"][name] = program ? Json(*program) : Json();
    report.line(cut(name, '-').first,
                program ? program->string() : fmt::format("not found; needed for {}", purpose));
  }
  report.json["cache"] = workspace.cache().directory();
  report.line("cache", workspace.cache().directory().native());
  if (arguments.json) {
    print_json(report.json);
  } else {
    std::cout << report.text();
  }
  return static_cast<int>(can_build ? Exit::done : Exit::failed);
}

}  // namespace cudaimg
