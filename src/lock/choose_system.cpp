#include "lock/choose_system.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "conda/package.h"
#include "cuda/catalogue.h"
#include "debian/control.h"
#include "debian/solve.h"
#include "lock/choose_tools.h"
#include "lock/request.h"
#include "oci/unpack.h"
#include "os/cuda_packages.h"
#include "os/installer.h"
#include "python/venv.h"
#include "rootfs/system.h"
#include "rpm/solve.h"
#include "sandbox/sandbox.h"

namespace cudaimg {
namespace {

/// The libraries that must be there. With `all`, that is only the runtime.
Strings required_libraries(const CudaRequest& request) {
  return request.libraries.size() == CudaCatalogue::get().libraries.size() ? Strings{"cudart"}
                                                                           : request.libraries;
}

/// The packages of the spec's installer that its `cuda` asks for.
OsSolver::Wanted installer_packages(const Spec& spec, const OsSolver& solver) {
  const Location& where = spec.cuda.version->where;
  const Strings available = solver.names_in(CudaInstaller::kArchive);
  const std::vector<Version> releases = CudaPackages::releases_in(available);
  if (releases.empty() || !releases.back().starts_with(spec.cuda.version->value.first(2))) {
    throw LocatedError(where, releases.empty() ? "the installer has no CUDA runtime"
                                               : "the installer has CUDA " + releases.back().str());
  }
  const CudaPackages packages(releases.back());
  Strings parts = required_libraries(spec.cuda);
  if (spec.cuda.nvcc) parts.emplace_back("nvcc");
  for (const std::string& part : parts) {
    if (packages.find(part, available).empty())
      throw LocatedError(where, fmt::format("the installer has no {}", part));
  }
  Strings names = {packages.find("cudart", available)};
  for (const std::string& part : spec.cuda.libraries)
    names.push_back(packages.find(part, available));
  std::erase(names, "");
  if (spec.cuda.nvcc) {
    for (const std::string& name : packages.compilers(names, available)) names.push_back(name);
  }
  OsSolver::Wanted wanted;
  for (const std::string& name : names) wanted.push_back({name, where});
  return wanted;
}

/// The CUDA of a base, if it has one, once `pins` are installed on it. Throws if that makes two.
std::optional<BaseCuda> cuda_with_packages(std::optional<BaseCuda> cuda, const OsPins& pins) {
  const Strings names = names_of(pins);
  for (const Version& release : CudaPackages::releases_in(pins)) {
    if (!cuda) cuda = {.version = release, .cudnn = {}, .from_packages = true};
    if (cuda->version == release) continue;
    throw InvalidInput(
        fmt::format("the OS packages bring CUDA {} beside {}, and an image holds only one",
                    release.str(), cuda->version.str()),
        "name the packages of one release");
  }
  if (!cuda) return std::nullopt;
  cuda->has_nvrtc = cuda->has_nvrtc || !CudaPackages(cuda->version).find("nvrtc", names).empty();
  for (const auto& [name, pin] : pins.packages) {
    if (!name.starts_with("libcudnn") || match(name, R"(libcudnn\d+(-cuda-\d+)?)").empty())
      continue;
    // Before cuDNN 9, one name has builds for several CUDAs.
    const Strings built_for = match(name + " " + pin.version, R"(.*cuda-?(\d+).*)");
    if (!built_for.empty() && built_for[1] != cuda->version.first(1).str()) {
      throw InvalidInput(
          fmt::format("`{}` {} is not built for CUDA {}", name, pin.version, cuda->version.str()),
          "choose another build, with NAME=VERSION in `packages`");
    }
    cuda->cudnn = Version::leading(pin.version);
  }
  return cuda;
}

/// Throws unless the CUDA that `pins` bring is all that the spec asks for.
void check_packaged_cuda(const BaseCuda& cuda, const OsPins& pins, const CudaRequest& request) {
  if (!request.version) return;
  const std::string brought = "the OS packages bring CUDA " + cuda.version.str();
  if (!cuda.version.starts_with(request.version->value.first(2))) {
    throw LocatedError(request.version->where, brought + ", and an image holds only one",
                       "ask for that version, or name other packages");
  }
  if (request.cudnn && !(cuda.cudnn && cuda.cudnn->starts_with(request.cudnn->value))) {
    throw LocatedError(
        request.cudnn->where,
        fmt::format("{}, with {}", brought, cuda.cudnn ? "cuDNN " + cuda.cudnn->str() : "no cuDNN"),
        "add that version's libcudnn package to `packages`, as NAME or NAME=VERSION");
  }
  Strings parts = request.libraries == CudaCatalogue::get().default_libraries
                      ? Strings()
                      : required_libraries(request);
  if (request.nvcc) parts.emplace_back("nvcc");
  const CudaPackages packages(cuda.version);
  for (const std::string& part : parts) {
    if (!packages.find(part, names_of(pins)).empty()) continue;
    throw LocatedError(
        request.version->where, fmt::format("{}, without {}", brought, part),
        fmt::format("add `cuda-{0}{1}` or `lib{0}{1}` to `packages`", part, packages.suffix()));
  }
}

}  // namespace

SystemChooser::SystemChooser(const Spec& spec, const Lock& previous, Lock& lock,
                             Workspace& workspace)
    : spec_(spec), previous_(previous), lock_(lock), workspace_(workspace) {
  if (spec.debian() != nullptr) {
    lock.glibc = spec.debian()->glibc;
  } else {
    read_image_base();
  }
}

bool SystemChooser::changed(const char* key) const {
  return std::ranges::count(differences(lock_.request, previous_.request), key) > 0;
}

void SystemChooser::refuse_base(const std::string& reason, const std::string& hint) const {
  throw LocatedError(spec_.base.where, "cannot build on this base: " + reason, hint);
}

void SystemChooser::read_image_base() {
  StoredImage base =
      read_base(spec_, changed("base") ? std::nullopt : previous_.base_image, workspace_);
  lock_.base_image = base.digest();
  const Root& root =
      root_.emplace(UnpackedLayers::cached(workspace_.cache(), base.image.layers).root());
  try {
    lock_.glibc = glibc_version(root);
    lock_.base_cuda = find_base_cuda(root);
  } catch (const InvalidInput& error) {
    refuse_base(error.what(), error.hint);
  }
  layers_ = base.image.layers;
  if (!root.has(kDpkgStatus))
    format_ = root.has("usr/bin/rpm") ? std::optional(PackageFormat::rpm) : std::nullopt;
  if (spec_.needs_python() || !spec_.conda.empty()) {
    own_python_ =
        find_interpreter(root, base.image.run.env.try_emplace("PATH", kDefaultPath).first->second);
  }
}

const OsSolver* SystemChooser::solver() {
  if (solver_ || !format_) return solver_.get();
  OsRepositories more = spec_.repositories;
  if (spec_.installer) more.push_back(installer_repository(*spec_.installer, *format_, workspace_));
  if (!root_) {
    solver_ = std::make_unique<DebianSolver>(*spec_.debian(), spec_.platform, more, workspace_);
  } else if (format_ == PackageFormat::deb) {
    solver_ = std::make_unique<DebianSolver>(*root_, more, workspace_);
  } else {
    solver_ = std::make_unique<RpmSolver>(*root_, layers_, more, workspace_);
  }
  return solver_.get();
}

std::optional<Version> SystemChooser::python_on_offer() {
  if (!root_) return spec_.debian()->python_version;
  std::optional<Version> version;
  if (own_python_) {
    version = own_python_->version;
  } else if ((spec_.needs_python() || !spec_.conda.empty()) && solver() != nullptr) {
    version = solver()->newest_version("python3");
  }
  return version && *version >= kOldestPython ? version : std::nullopt;
}

void SystemChooser::choose_packages() {
  if (spec_.needs_python() && !lock_.python) lock_.python = own_python_;
  const bool add_python = spec_.needs_python() && !lock_.python;
  solve_packages(add_python);
  note_cuda();
  const auto refuse_own = [&](const std::string& directory, bool needed) {
    if (needed && root_ && root_->has(directory))
      refuse_base("it has a /" + directory + " of its own", "use a base without that directory");
  };
  refuse_own(kVenv, lock_.python || add_python || (spec_.cuda.version && !lock_.base_cuda));
  refuse_own(kCondaPrefix, !lock_.conda.empty());
  if (!add_python) return;
  const auto& packages = lock_.debs.packages;
  const std::string python =
      "python" + Version::leading(packages.at("python3").version).first(2).str();
  lock_.python = {
      "/usr/bin/" + python,
      Version::leading(packages.at(packages.contains(python) ? python : "python3").version)};
}

void SystemChooser::solve_packages(bool add_python) {
  const bool add_compilers = spec_.cuda.nvcc && !lock_.base_cuda && format_;
  if (root_ && spec_.packages.empty() && !spec_.installer && !add_python && !add_compilers) return;
  if (!format_) {
    refuse_base("`packages` needs dpkg or rpm, which it lacks",
                "use a base that has what the spec needs, or one built on Debian, Ubuntu or RHEL");
  }

  const bool had_python = previous_.python && !previous_.python_from_conda() &&
                          previous_.debs.packages.contains("python3");
  const bool same_request =
      std::ranges::none_of(std::array{"base", "packages", "nvcc", "repositories", "installer"},
                           [&](const char* key) { return changed(key); });
  if (same_request && lock_.base_image == previous_.base_image && add_python == had_python &&
      !previous_.debs.mirrors.empty()) {
    lock_.debs = previous_.debs;
    return;
  }
  OsSolver::Wanted wanted;
  if (add_compilers)
    wanted = compiler_packages(*solver(), spec_.cuda.version->value, add_python, spec_.base.where);
  if (spec_.installer) {
    for (const auto& package : installer_packages(spec_, *solver())) wanted.push_back(package);
  }
  wanted.insert(wanted.end(), spec_.packages.begin(), spec_.packages.end());
  lock_.debs = solver()->solve(wanted, add_python, previous_.debs);
}

void SystemChooser::note_cuda() {
  lock_.base_cuda = cuda_with_packages(lock_.base_cuda, lock_.debs);
  if (!lock_.base_cuda) return;
  if (lock_.base_cuda->from_packages || spec_.installer) {
    check_packaged_cuda(*lock_.base_cuda, lock_.debs, spec_.cuda);
  } else {
    check_base_cuda(*lock_.base_cuda, *root_, spec_.cuda);
  }
}

void SystemChooser::choose_runner_tools() {
  const DebianRecipe& recipe = DebianRecipe::get();
  if (!changed("base") && !previous_.tool_debs.mirrors.empty()) {
    lock_.tool_debs = previous_.tool_debs;
  } else if (!root_ && spec_.repositories.empty() && !spec_.installer) {
    lock_.tool_debs = solver()->pin_alone(recipe.toolchain);
  } else {
    const DebianRelease* own = root_ ? recipe.find(os_name(*root_)) : spec_.debian();
    lock_.tool_debs = DebianSolver(own != nullptr ? *own : *recipe.find(recipe.toolchain_release),
                                   spec_.platform, {}, workspace_)
                          .pin_alone(recipe.toolchain);
  }
}

}  // namespace cudaimg
