#include "lock/resolve.h"

#include <fmt/core.h>

#include <algorithm>

#include "conda/package.h"
#include "cuda/catalogue.h"
#include "cuda/compatibility.h"
#include "cuda/toolchain.h"
#include "lock/choose_system.h"
#include "lock/choose_tools.h"
#include "lock/request.h"
#include "python/project_file.h"
#include "python/specifiers.h"

namespace cudaimg {
namespace {

Lock started(const Spec& spec, Workspace& workspace) {
  Lock lock;
  lock.platform = spec.platform;
  lock.request = request_of(spec, workspace);
  return lock;
}

class Resolver {
 public:
  Resolver(const Spec& spec, const Lock& previous, const Inspector& inspector, Workspace& workspace)
      : spec_(spec),
        previous_(previous),
        inspector_(inspector),
        workspace_(workspace),
        lock_(started(spec, workspace)),
        system_(spec, previous, lock_, workspace) {}

  Lock run(bool refresh) {
    resolve_conda(system_.python_on_offer());
    system_.choose_packages();
    resolve_downloads();
    PipRequest request = spec_.pip;
    const ProjectFile project =
        request.from ? read_project_file(*request.from, spec_.directory) : ProjectFile();
    if (lock_.python && !allows_python(project.requires_python, lock_.python->version)) {
      throw LocatedError(
          request.from->where,
          fmt::format("`{}` requires Python {}, and the image has {}", request.from->value,
                      project.requires_python, lock_.python->version.str()),
          "set `python` to a version that fits");
    }
    std::ranges::copy(project.preferred_indexes, std::back_inserter(request.indexes));
    for (const std::string& line : project.lines)
      request.lines.push_back({line, request.from->where});
    try {
      resolve_python(request, refresh);
    } catch (const InvalidInput&) {
      // Another lock's pins come from this host's own indexes if they can, which may be mirrors.
      if (project.indexes.empty()) throw;
      for (const std::string& index : project.indexes)
        request.lines.push_back({"--extra-index-url " + index, request.from->where});
      resolve_python(request, refresh);
    }
    return lock_;
  }

 private:
  void resolve_conda(const std::optional<Version>& base_python) {
    conda_ = choose_conda(spec_, base_python, lock_.glibc, previous_.conda, workspace_);
    lock_.conda = conda_.pins;
    if (!lock_.python_from_conda()) return;
    const Version version = Version::leading(lock_.conda.at("python").version);
    lock_.python = {fmt::format("/{}/bin/python{}", kCondaPrefix, version.first(2).str()), version};
  }

  void resolve_downloads() {
    for (const auto& [url, sha256] : spec_.downloads()) {
      const std::string name = without_credentials(url, UrlQuery::hash);
      const auto old = previous_.downloads.find(name);
      const bool same = old != previous_.downloads.end() &&
                        sha256.value_or(old->second.digest) == old->second.digest;
      lock_.downloads.emplace(name, same ? old->second : workspace_.download(url, sha256, 0));
    }
  }

  void resolve_python(const PipRequest& request, bool refresh) {
    WheelSource source(request, spec_.directory, lock_.wheel_target(), workspace_);
    source.uv().refresh = refresh;
    const auto add_stage = [&](bool with_git, bool with_kernels) {
      choose_stage(
          spec_, previous_, with_git, [&] { return system_.solver(); }, source, lock_);
      choose_nvcc(spec_, previous_, with_kernels || spec_.compiles(), lock_, workspace_);
    };
    resolve_wheels(source, [&](const Lock& lock, const SourcePin& pin) {
      resolve_old_cuda();
      if (const auto cuda = lock.cuda()) check_compatibility(spec_.cuda, cuda->version);
      if (pin.compiled) add_stage(!pin.commit.empty(), pin.has_kernels);
      return inspector_(lock, pin);
    });
    if (const auto cuda = lock_.cuda()) {
      check_compatibility(spec_.cuda, cuda->version);
      resolve_tools(*cuda, source);
    }
    const auto any_source = [&](const auto& test) {
      return std::ranges::any_of(lock_.sources,
                                 [&](const auto& item) { return test(item.second); });
    };
    if (spec_.compiles() || any_source([](const SourcePin& pin) { return pin.compiled; })) {
      add_stage(any_source([](const SourcePin& pin) { return !pin.commit.empty(); }),
                any_source([](const SourcePin& pin) { return pin.has_kernels; }));
    } else {
      lock_.stage = {};
      lock_.nvcc = {};
    }
    if (spec_.cuda.nvcc) choose_nvcc(spec_, previous_, true, lock_, workspace_);
    if (!spec_.verify.kernels.empty() && !lock_.cuda()) {
      throw LocatedError(spec_.verify.kernels[0].where,
                         "the image has no CUDA to compile this with", "add `cuda: 13.0`");
    }
  }

  /// An old CUDA comes from conda-forge, unless the wheels bring it.
  void resolve_old_cuda() {
    const CudaCatalogue& catalogue = CudaCatalogue::get();
    if (!spec_.cuda.version || lock_.base_cuda || !catalogue.from_conda(spec_.cuda.version->value))
      return;
    if (find_cuda(lock_.wheels, {})) {
      for (const std::string& name : catalogue.conda_runtime) lock_.conda.erase(name);
    } else if (!lock_.cuda()) {
      lock_.conda.merge(pin_runtime(spec_.cuda, previous_.conda, lock_.wheel_target(), workspace_));
    }
  }

  void resolve_wheels(WheelSource& source, const Inspector& inspector) {
    const CudaRequest from_wheels = lock_.base_cuda ? CudaRequest() : spec_.cuda;
    if (lock_.python || !wheel_requirements(from_wheels, {}).empty())
      choose_packages(spec_, conda_, previous_, inspector, source, lock_, workspace_);
    resolve_old_cuda();
    if (from_wheels.version && !lock_.cuda()) {
      throw LocatedError(from_wheels.version->where, "the index's cuda-toolkit brings no runtime");
    }
    if (!lock_.base_cuda) return;
    for (const auto& [name, pin] : lock_.wheels) {
      if (!is_nvidia_library(name)) continue;
      const std::string reason =
          fmt::format("CUDA {}, and the `pip` packages bring another in `{}`",
                      lock_.base_cuda->version.str(), name);
      if (lock_.base_cuda->from_packages) {
        throw InvalidInput("the OS packages have " + reason,
                           "leave CUDA to `cuda:` and the wheels");
      }
      system_.refuse_base("it has " + reason, "use a base without CUDA, such as debian:12");
    }
    check_one_cuda(versions_of(lock_.wheels), lock_.base_cuda->version);
  }

  void resolve_tools(const LockedCuda& cuda, const WheelSource& source) {
    system_.choose_runner_tools();
    const std::string nvrtc = library_wheel("nvrtc", cuda.version);
    if (lock_.wheels.contains(nvrtc) || cuda.origin == LockedCuda::Origin::conda ||
        (lock_.base_cuda && lock_.base_cuda->has_nvrtc))
      return;
    const WheelSource::Query query{
        .requirements = {fmt::format("{}=={}.*", nvrtc, cuda.version.first(2).str())},
        .keep = versions_of(previous_.tool_wheels),
        .dependencies = false};
    lock_.tool_wheels = source.pin(source.resolve(query), previous_.tool_wheels).wheels;
  }

  const Spec& spec_;
  const Lock& previous_;
  const Inspector& inspector_;
  Workspace& workspace_;
  Lock lock_;
  SystemChooser system_;
  CondaChoice conda_;
};

}  // namespace

Lock resolve(const Spec& spec, const Lock& previous, bool refresh, const Inspector& inspector,
             Workspace& workspace) {
  return Resolver(spec, previous, inspector, workspace).run(refresh);
}

}  // namespace cudaimg
