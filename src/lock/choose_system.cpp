#include "lock/choose_system.h"

#include <algorithm>

#include "conda/package.h"
#include "debian/control.h"
#include "lock/choose_tools.h"
#include "lock/request.h"
#include "oci/unpack.h"
#include "python/venv.h"
#include "rootfs/system.h"
#include "sandbox/sandbox.h"

namespace cudaimg {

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
  if (lock_.base_cuda) check_base_cuda(*lock_.base_cuda, root, spec_.cuda);
  if (spec_.needs_python() || !spec_.conda.empty()) {
    own_python_ =
        find_interpreter(root, base.image.run.env.try_emplace("PATH", kDefaultPath).first->second);
  }
}

const DebianSolver* SystemChooser::solver() {
  if (!solver_ && !root_) solver_.emplace(*spec_.debian(), workspace_);
  if (!solver_ && root_->has(kDpkgStatus)) solver_.emplace(*root_, workspace_);
  return solver_ ? &*solver_ : nullptr;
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
  const bool add_compilers = spec_.cuda.nvcc && !lock_.base_cuda;
  if (root_) {
    const auto refuse_own = [&](const std::string& directory, bool needed) {
      if (needed && root_->has(directory))
        refuse_base("it has a /" + directory + " of its own", "use a base without that directory");
    };
    refuse_own(kVenv, lock_.python || add_python || (spec_.cuda.version && !lock_.base_cuda));
    refuse_own(kCondaPrefix, !lock_.conda.empty());
    if (spec_.packages.empty() && !add_python && !(add_compilers && root_->has(kDpkgStatus)))
      return;
    if (!root_->has(kDpkgStatus)) {
      refuse_base("`packages` needs dpkg, which it lacks",
                  "use a base that has what the spec needs, or one built on Debian or Ubuntu");
    }
  }

  const bool had_python = previous_.python && !previous_.python_from_conda() &&
                          previous_.debs.packages.contains("python3");
  if (!changed("base") && lock_.base_image == previous_.base_image && !changed("packages") &&
      !changed("nvcc") && add_python == had_python && !previous_.debs.mirrors.empty()) {
    lock_.debs = previous_.debs;
  } else {
    DebianSolver::Wanted wanted;
    if (add_compilers) {
      wanted =
          compiler_packages(*solver(), spec_.cuda.version->value, add_python, spec_.base.where);
    }
    wanted.insert(wanted.end(), spec_.packages.begin(), spec_.packages.end());
    lock_.debs = solver()->solve(wanted, add_python, previous_.debs);
  }
  if (!add_python) return;
  const std::string python =
      "python" + Version::leading(lock_.debs.packages.at("python3").version).first(2).str();
  lock_.python = {"/usr/bin/" + python, Version::leading(lock_.debs.packages.at(python).version)};
}

void SystemChooser::choose_runner_tools() {
  const DebianRecipe& recipe = DebianRecipe::get();
  if (!changed("base") && !previous_.tool_debs.mirrors.empty()) {
    lock_.tool_debs = previous_.tool_debs;
  } else if (!root_) {
    lock_.tool_debs = solver()->pin_alone(recipe.toolchain);
  } else {
    const DebianRelease* own = recipe.find(os_name(*root_));
    lock_.tool_debs =
        DebianSolver(own != nullptr ? *own : *recipe.find(recipe.toolchain_release), workspace_)
            .pin_alone(recipe.toolchain);
  }
}

}  // namespace cudaimg
