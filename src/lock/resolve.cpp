#include "lock/resolve.h"

#include <fmt/core.h>

#include <algorithm>

#include "conda/package.h"
#include "cuda/compatibility.h"
#include "debian/control.h"
#include "debian/solve.h"
#include "lock/choose_tools.h"
#include "lock/request.h"
#include "oci/unpack.h"
#include "python/project_file.h"
#include "python/venv.h"
#include "rootfs/system.h"
#include "sandbox/sandbox.h"

namespace cudaimg {
namespace {

class Resolver {
 public:
  Resolver(const Spec& spec, const Lock& previous, const Inspector& inspector, Workspace& workspace)
      : spec_(spec),
        previous_(previous),
        inspector_(inspector),
        workspace_(workspace),
        toolchain_(spec.debian()) {
    lock_.request = request_of(spec, workspace);
    changed_ = differences(lock_.request, previous.request);
  }

  Lock run(bool refresh) {
    if (spec_.debian() != nullptr) {
      lock_.glibc = spec_.debian()->glibc;
      resolve_conda(spec_.debian()->python_version);
      resolve_packages(spec_.needs_python() && !lock_.python);
    } else {
      resolve_image_base();
    }
    resolve_downloads();
    PipRequest request = spec_.pip;
    const ProjectFile project =
        request.from ? read_project_file(*request.from, spec_.directory) : ProjectFile();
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
  bool changed(const char* key) const { return std::ranges::count(changed_, key) > 0; }
  bool keeps_compilers() const { return spec_.cuda.nvcc && !lock_.base_cuda; }
  bool same_base() const { return !changed("base") && lock_.base_image == previous_.base_image; }

  const DebianSolver& solver(const DebianRelease& release) {
    if (!solver_) solver_.emplace(release, workspace_);
    return *solver_;
  }

  /// Null for a base without dpkg.
  const DebianSolver* system_solver() {
    if (spec_.debian() != nullptr) return &solver(*spec_.debian());
    if (!base_solver_ && base_root_->has(kDpkgStatus))
      base_solver_.emplace(*base_root_, workspace_);
    return base_solver_ ? &*base_solver_ : nullptr;
  }

  [[noreturn]] void refuse_base(const std::string& reason, const std::string& hint) const {
    throw LocatedError(spec_.base.where, "cannot build on this base: " + reason, hint);
  }

  void resolve_packages(bool add_python) {
    const bool same_python = add_python == (previous_.python && !previous_.python_from_conda() &&
                                            previous_.debs.packages.contains("python3"));
    if (same_base() && !changed("packages") && !changed("nvcc") && same_python &&
        !previous_.debs.mirrors.empty()) {
      lock_.debs = previous_.debs;
    } else {
      DebianSolver::Wanted wanted;
      if (keeps_compilers())
        wanted = compiler_packages(*system_solver(), spec_.cuda.version->value, add_python,
                                   spec_.base.where);
      wanted.insert(wanted.end(), spec_.packages.begin(), spec_.packages.end());
      lock_.debs = system_solver()->solve(wanted, add_python, previous_.debs);
    }
    if (!add_python) return;
    const std::string python =
        "python" + Version::leading(lock_.debs.packages.at("python3").version).first(2).str();
    lock_.python = {"/usr/bin/" + python, Version::leading(lock_.debs.packages.at(python).version)};
  }

  void resolve_image_base() {
    StoredImage base =
        read_base(spec_, changed("base") ? std::nullopt : previous_.base_image, workspace_);
    lock_.base_image = base.digest();
    const Root& root =
        base_root_.emplace(UnpackedLayers::cached(workspace_.cache(), base.image.layers).root());
    try {
      lock_.glibc = glibc_version(root);
      lock_.base_cuda = find_base_cuda(root);
    } catch (const InvalidInput& error) {
      refuse_base(error.what(), error.hint);
    }
    if (lock_.base_cuda) check_base_cuda(*lock_.base_cuda, root, spec_.cuda);
    toolchain_ = DebianRecipe::get().find(os_name(root));
    const bool may_need_python = spec_.needs_python() || !spec_.conda.empty();
    const auto own =
        may_need_python
            ? find_interpreter(root,
                               base.image.run.env.try_emplace("PATH", kDefaultPath).first->second)
            : std::nullopt;
    const bool usable = own && own->version >= Version{3, 6};
    const bool installable = may_need_python && !own && root.has(kDpkgStatus);
    resolve_conda(usable        ? std::optional(own->version)
                  : installable ? system_solver()->newest_version("python3")
                                : std::nullopt);
    if (spec_.needs_python() && !lock_.python) lock_.python = own;
    const bool add_python = spec_.needs_python() && !lock_.python;
    const auto refuse_own = [&](const std::string& directory, bool needed) {
      if (needed && root.has(directory))
        refuse_base("it has a /" + directory + " of its own", "use a base without that directory");
    };
    refuse_own(kVenv, lock_.python || add_python || (spec_.cuda.version && !lock_.base_cuda));
    refuse_own(kCondaPrefix, !lock_.conda.empty());
    if (spec_.packages.empty() && !add_python && !(keeps_compilers() && root.has(kDpkgStatus)))
      return;
    if (!root.has(kDpkgStatus)) {
      refuse_base("`packages` needs dpkg, which it lacks",
                  "use a base that has what the spec needs, or one built on Debian or Ubuntu");
    }
    resolve_packages(add_python);
  }

  void resolve_conda(const std::optional<Version>& base_python) {
    conda_ = choose_conda(spec_, base_python, lock_.glibc, previous_.conda, workspace_);
    lock_.conda = conda_.pins;
    if (!lock_.python_from_conda()) return;
    const Version version = Version::leading(lock_.conda.at("python").version);
    lock_.python = {fmt::format("/{}/bin/python{}", kCondaPrefix, version.first(2).str()), version};
  }

  void resolve_downloads() {
    for (const auto& [url, sha256] : spec_.downloads()) {
      const std::string name = download_name(url);
      const auto old = previous_.downloads.find(name);
      const bool same = old != previous_.downloads.end() &&
                        sha256.value_or(old->second.digest) == old->second.digest;
      lock_.downloads.emplace(name, same ? old->second : workspace_.download(url, sha256, 0));
    }
  }

  void resolve_python(const PipRequest& request, bool refresh) {
    WheelSource source(request, spec_.directory, lock_.wheel_target(), workspace_);
    source.uv().refresh = refresh;
    const auto add_stage = [&](bool with_git) {
      choose_stage(
          spec_, previous_, with_git, [&] { return system_solver(); }, source, lock_, workspace_);
    };
    resolve_wheels(source, [&](const Lock& lock, const SourcePin& pin) {
      if (const auto cuda = lock.cuda()) check_compatibility(spec_.cuda, cuda->version);
      if (pin.compiled) add_stage(!pin.commit.empty());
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
      add_stage(any_source([](const SourcePin& pin) { return !pin.commit.empty(); }));
    } else {
      lock_.stage = {};
      lock_.nvcc = {};
    }
    if (spec_.cuda.nvcc) choose_nvcc(previous_, lock_, workspace_);
    if (!spec_.verify.kernels.empty() && !lock_.cuda())
      throw LocatedError(spec_.verify.kernels[0].where,
                         "the image has no CUDA to compile this with", "add `cuda: 13.0`");
  }

  void resolve_wheels(WheelSource& source, const Inspector& inspector) {
    const CudaRequest from_wheels = lock_.base_cuda ? CudaRequest() : spec_.cuda;
    if (!lock_.python && !from_wheels.version) return;
    choose_packages(spec_.directory, conda_, previous_, inspector, source, lock_, workspace_);
    if (from_wheels.version && !find_cuda(lock_.wheels)) {
      throw LocatedError(from_wheels.version->where, "the index's cuda-toolkit brings no runtime");
    }
    if (!lock_.base_cuda) return;
    for (const auto& [name, pin] : lock_.wheels) {
      if (!is_nvidia_library(name)) continue;
      refuse_base(fmt::format("it has CUDA {}, and the `pip` packages bring another in `{}`",
                              lock_.base_cuda->version.str(), name),
                  "use a base without CUDA, such as debian:12");
    }
    check_one_cuda(versions_of(lock_.wheels), lock_.base_cuda->version);
  }

  void resolve_tools(const LockedCuda& cuda, const WheelSource& source) {
    const DebianRecipe& recipe = DebianRecipe::get();
    if (!changed("base") && !previous_.tool_debs.mirrors.empty()) {
      lock_.tool_debs = previous_.tool_debs;
    } else {
      lock_.tool_debs =
          solver(toolchain_ != nullptr ? *toolchain_ : *recipe.find(recipe.toolchain_release))
              .pin_alone(recipe.toolchain);
    }
    const std::string nvrtc = library_wheel("nvrtc", cuda.version);
    if (lock_.wheels.contains(nvrtc)) return;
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
  Strings changed_;
  CondaChoice conda_;
  std::optional<DebianSolver> solver_;
  std::optional<Root> base_root_;
  std::optional<DebianSolver> base_solver_;
  const DebianRelease* toolchain_;
};

}  // namespace

Lock resolve(const Spec& spec, const Lock& previous, bool refresh, const Inspector& inspector,
             Workspace& workspace) {
  return Resolver(spec, previous, inspector, workspace).run(refresh);
}

}  // namespace cudaimg
