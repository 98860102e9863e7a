#include "lock/resolve.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "cuda/compatibility.h"
#include "cuda/home.h"
#include "debian/solve.h"
#include "oci/unpack.h"
#include "python/venv.h"
#include "python/wheel_source.h"
#include "rootfs/system.h"
#include "sandbox/sandbox.h"

namespace cudaimg {
namespace {

StoredImage read_base(const Spec& spec) {
  return read_layout(std::get<LayoutReference>(spec.base.value));
}

class Resolver {
 public:
  Resolver(const Spec& spec, const Lock& previous, Workspace& workspace)
      : spec_(spec), previous_(previous), workspace_(workspace), toolchain_(spec.debian()) {
    lock_.request = request_of(spec);
    changed_ = differences(lock_.request, previous.request);
  }

  Lock run() {
    if (spec_.debian() != nullptr) {
      resolve_debian(*spec_.debian());
    } else {
      inspect_image_base();
    }
    check_python_version();
    const WheelSource source(spec_.pip, spec_.directory, lock_.wheel_target(), workspace_);
    if (spec_.needs_python() || spec_.cuda.version) lock_.wheels = resolve_wheels(source);
    if (const auto cuda = find_cuda(lock_.wheels)) {
      check_compatibility(spec_.cuda, cuda->version);
      if (base_has_cuda_) refuse_base("it has a CUDA of its own, in /" + kCudaHome, "CUDA");
      resolve_tools(*cuda, source);
    }
    return lock_;
  }

 private:
  bool changed(const char* key) const { return std::ranges::count(changed_, key) > 0; }

  const DebianSolver& solver(const DebianRelease& release) {
    if (!solver_) solver_.emplace(release, workspace_);
    return *solver_;
  }

  [[noreturn]] void refuse_base(const std::string& reason, const std::string& doubled) const {
    throw LocatedError(spec_.base.where, "cannot build on this base: " + reason,
                       "use a base without " + doubled);
  }

  void resolve_debian(const DebianRelease& release) {
    const bool same_python = spec_.needs_python() == previous_.python.has_value();
    if (!changed("base") && !changed("packages") && same_python &&
        !previous_.debs.mirrors.empty()) {
      lock_.debs = previous_.debs;
    } else {
      lock_.debs =
          solver(release).solve_system(spec_.packages, spec_.needs_python(), previous_.debs);
    }
    const auto version_of = [&](const std::string& package) {
      return Version::leading(lock_.debs.packages.at(package).version);
    };
    lock_.glibc = version_of("libc6").first(2);
    const std::string python = "python" + release.python_version.str();
    if (spec_.needs_python()) lock_.python = {"/usr/bin/" + python, version_of(python)};
  }

  void inspect_image_base() {
    Image image = read_base(spec_).image;
    const Root root = UnpackedLayers::cached(workspace_.cache(), image.layers).root();
    lock_.glibc = with_context("cannot build on this base", [&] { return glibc_version(root); });
    base_has_cuda_ = root.has(kCudaHome);
    toolchain_ = DebianRecipe::get().find(os_name(root));
    if (root.has(kVenv) && (spec_.needs_python() || spec_.cuda.version)) {
      refuse_base("it has a /" + kVenv + " of its own", "that directory");
    }
    if (!spec_.needs_python()) return;
    const auto path = image.run.env.try_emplace("PATH", kDefaultPath).first;
    lock_.python = find_interpreter(root, path->second);
    if (!lock_.python || lock_.python->version < Version{3, 8}) {
      throw LocatedError(spec_.base.where, "this base has no Python 3.8 or newer on its PATH",
                         "use a base that has one, or debian:12");
    }
  }

  void check_python_version() const {
    if (!spec_.python || !lock_.python || lock_.python->version.starts_with(spec_.python->value)) {
      return;
    }
    const Version& found = lock_.python->version;
    throw LocatedError(
        spec_.python->where,
        fmt::format("the base has Python {}, not {}", found.str(), spec_.python->value.str()),
        fmt::format("use `python: {}`", found.first(2).str()));
  }

  Strings pip_lines() const {
    Strings lines;
    for (const Located<std::string>& line : spec_.pip.lines) lines.push_back(line.value);
    if (spec_.needs_python()) lines.emplace_back("pip");
    return lines;
  }

  WheelPins resolve_wheels(const WheelSource& source) const {
    const auto with_cuda = [&](const Strings& requirements, const WheelPins& keep) {
      Strings lines = pip_lines();
      lines.insert(lines.end(), requirements.begin(), requirements.end());
      return source.resolve({lines, cuda_constraints(spec_.cuda), keep});
    };
    WheelPins pins;
    try {
      const Strings asked = cuda_requirements(spec_.cuda);
      pins = with_cuda(asked, previous_.wheels);
      if (const Strings all = cuda_requirements(spec_.cuda, pins); all != asked) {
        pins = with_cuda(all, pins);
      }
    } catch (const InvalidInput&) {
      explain_cuda_conflict(source);
      throw;
    }
    check_one_cuda(pins);
    if (spec_.cuda.version && !find_cuda(pins)) {
      throw LocatedError(spec_.cuda.version->where, "the index's cuda-toolkit brings no runtime");
    }
    return pins;
  }

  /// Called while a failure to resolve is being handled. If `cuda:` or `cudnn:` is to blame, says
  /// which versions the packages would take.
  void explain_cuda_conflict(const WheelSource& source) const {
    if (!spec_.cuda.version || spec_.pip.lines.empty()) return;
    std::optional<LockedCuda> natural;
    try {
      natural = find_cuda(source.resolve({pip_lines()}));
    } catch (const Error&) {
      return;
    }
    if (!natural) return;
    const auto& cudnn = spec_.cuda.cudnn;
    std::throw_with_nested(LocatedError(
        spec_.cuda.version->where,
        fmt::format("no build of the `pip` packages fits CUDA {}{}",
                    spec_.cuda.version->value.str(),
                    cudnn ? " with cuDNN " + cudnn->value.str() : ""),
        fmt::format("`cuda: {}`{} would work; or add an index with other builds to `pip.indexes`",
                    natural->version.first(2).str(),
                    cudnn && natural->cudnn
                        ? fmt::format(" with `cudnn: {}`", natural->cudnn->first(2).str())
                        : "")));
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
    lock_.tool_wheels = source.resolve(
        {.requirements = {fmt::format("{}=={}.*", nvrtc, cuda.version.first(2).str())},
         .keep = previous_.tool_wheels,
         .dependencies = false});
  }

  const Spec& spec_;
  const Lock& previous_;
  Workspace& workspace_;
  Lock lock_;
  Strings changed_;
  std::optional<DebianSolver> solver_;
  const DebianRelease* toolchain_;
  bool base_has_cuda_ = false;
};

}  // namespace

Request request_of(const Spec& spec) {
  Request request;
  const auto add = [&](const char* key, const Strings& values) {
    for (const std::string& value : values) request[key].push_back(without_credentials(value));
  };
  const auto sorted = [](const Strings& values) {
    const std::set<std::string> unique(values.begin(), values.end());
    return Strings(unique.begin(), unique.end());
  };
  add("base", {spec.debian() != nullptr ? spec.debian()->name : read_base(spec).digest.str()});
  add("cuda", cuda_requirements(spec.cuda));
  if (needs_older_cudnn(spec.cuda)) add("gpus", {"too old for the newest cuDNN"});
  if (spec.python) add("python", {spec.python->value.str()});
  Strings packages;
  for (const Located<std::string>& package : spec.packages) packages.push_back(package.value);
  add("packages", sorted(packages));

  // The order of options matters, and that of requirements does not.
  Strings requirements = flatten_requirements(spec.pip, spec.directory);
  Strings options = requirements;
  std::erase_if(options, [](const std::string& line) { return !line.starts_with('-'); });
  std::erase_if(requirements, [](const std::string& line) { return line.starts_with('-'); });
  if (spec.needs_python()) requirements.emplace_back("pip");
  add("pip", options);
  add("pip", sorted(requirements));
  add("indexes", spec.pip.indexes);
  add("find_links", spec.pip.find_links);
  return request;
}

Strings differences(const Request& a, const Request& b) {
  std::set<std::string> keys;
  for (const Request* side : {&a, &b}) {
    for (const auto& [key, values] : *side) {
      if (!a.contains(key) || !b.contains(key) || a.at(key) != b.at(key)) keys.insert(key);
    }
  }
  return {keys.begin(), keys.end()};
}

Lock resolve(const Spec& spec, const Lock& previous, Workspace& workspace) {
  return Resolver(spec, previous, workspace).run();
}

}  // namespace cudaimg
