#include "lock/choose_tools.h"

#include <fmt/core.h>

#include <algorithm>
#include <climits>

#include "cuda/catalogue.h"
#include "cuda/toolchain.h"
#include "debian/release.h"
#include "lock/request.h"
#include "os/cuda_packages.h"

namespace cudaimg {
namespace {

bool needs_python_headers(const Lock& lock) {
  return lock.python && lock.python->path.starts_with("/usr/bin/");
}

OsPins solve_stage(const Spec& spec, const Lock& previous, const Lock& lock, bool with_git,
                   const OsSolver& solver) {
  const auto cuda = lock.cuda();
  OsSolver::Wanted wanted =
      compiler_packages(solver, cuda ? std::optional(cuda->version) : std::nullopt,
                        needs_python_headers(lock), spec.base.where);
  if (with_git) wanted.push_back({"git", spec.base.where});
  if (lock.base_cuda && lock.base_cuda->from_packages) {
    for (const std::string& name :
         CudaPackages(cuda->version).compilers(names_of(lock.debs), solver.names_in()))
      wanted.push_back({name, spec.base.where});
  }
  wanted.insert(wanted.end(), spec.packages.begin(), spec.packages.end());
  wanted.insert(wanted.end(), spec.build.packages.begin(), spec.build.packages.end());
  OsPins keep = lock.debs;
  keep.packages.insert(previous.stage.debs.packages.begin(), previous.stage.debs.packages.end());
  OsPins pins = solver.solve(
      wanted, lock.debs.packages.contains("python3") && lock.python && !lock.python_from_conda(),
      keep);
  std::erase_if(pins.packages, [&](const auto& pin) {
    return lock.debs.packages.contains(pin.first) &&
           lock.debs.packages.at(pin.first).blob == pin.second.blob;
  });
  return pins;
}

WheelPins compiler_wheels(const LockedCuda& cuda, const Lock& previous, const Lock& lock,
                          const WheelSource& source) {
  const CudaRequest request{.version = {{cuda.version, {}}},
                            .libraries = {},
                            .nvcc = true,
                            .cudnn = {},
                            .gpus = {},
                            .driver = {}};
  PackageQuery query{.requirements = cuda_requirements(request), .keep = versions_of(lock.wheels)};
  query.keep.merge(versions_of(previous.stage.wheels));
  WheelPins pins = source.pin(source.resolve(query), previous.stage.wheels).wheels;
  std::erase_if(pins, [&](const auto& pin) {
    return lock.wheels.contains(pin.first) || !is_nvidia_library(pin.first);
  });
  return pins;
}

}  // namespace

OsSolver::Wanted compiler_packages(const OsSolver& solver, const std::optional<Version>& cuda,
                                   bool python, const Location& where) {
  constexpr int kOldestGcc = 6;
  const bool rpm = solver.format() == PackageFormat::rpm;
  std::string compiler = rpm ? "gcc-c++" : "g++";
  if (cuda) {
    const int newest = CudaCatalogue::get().newest_gcc(*cuda);
    for (int major = newest;
         solver.newest_version(compiler).value_or(Version{INT_MAX}).field(0) > newest; --major) {
      if (major < kOldestGcc) {
        throw LocatedError(where,
                           fmt::format("this base has no g++ that CUDA {} accepts", cuda->str()),
                           fmt::format("use one with GCC {} or older", newest));
      }
      compiler = fmt::format("g++-{}", major);
    }
  }
  OsSolver::Wanted wanted = {{compiler, where}};
  for (const std::string& name : DebianRecipe::get().build_tools) {
    // RHEL keeps Ninja in a repository that is off by default.
    if (!rpm || solver.newest_version(name)) wanted.push_back({name, where});
  }
  if (python) wanted.push_back({rpm ? "python3-devel" : "python3-dev", where});
  return wanted;
}

void choose_nvcc(const Spec& spec, const Lock& previous, bool needed, Lock& lock,
                 Workspace& workspace) {
  const auto cuda = lock.cuda();
  if (!cuda || !cuda->is_assembled()) return;
  if (spec.cuda.nvcc && !has_nvcc(cuda->version)) {
    throw LocatedError(spec.cuda.version->where,
                       fmt::format("there is no nvcc {} to be had", cuda->version.str()),
                       "use CUDA 11.4 or newer, NVIDIA's installer as `cuda.installer`, or a "
                       "`base` that has nvcc");
  }
  // An old CUDA's compiler is on NVIDIA's own servers, which a package without kernels should not
  // depend on.
  if (!needed && CudaCatalogue::get().from_conda(cuda->version)) return;
  lock.nvcc = pin_nvcc(
      cuda->version, cuda->origin == LockedCuda::Origin::conda ? spec.cuda.libraries : Strings(),
      lock.nvcc.empty() ? previous.nvcc : lock.nvcc, lock.wheel_target(), workspace);
}

void choose_stage(const Spec& spec, const Lock& previous, bool with_git, const GetSolver& solver,
                  const WheelSource& source, Lock& lock) {
  const auto cuda = lock.cuda();
  Strings wanted = {
      cuda ? fmt::format("g++ {} or older", CudaCatalogue::get().newest_gcc(cuda->version))
           : "g++"};
  if (with_git) wanted.emplace_back("git");
  for (const Located<std::string>& package : spec.build.packages) wanted.push_back(package.value);
  if (wanted != lock.stage.wanted) {
    const bool same =
        wanted == previous.stage.wanted && lock.base_image == previous.base_image &&
        lock.debs.packages == previous.debs.packages &&
        needs_python_headers(lock) == needs_python_headers(previous) &&
        std::ranges::count(differences(lock.request, previous.request), "repositories") == 0 &&
        !previous.stage.debs.mirrors.empty();
    if (same) {
      lock.stage.debs = previous.stage.debs;
    } else if (const OsSolver* found = solver()) {
      lock.stage.debs = solve_stage(spec, previous, lock, with_git, *found);
    } else if (!spec.build.packages.empty()) {
      throw LocatedError(spec.build.packages[0].where,
                         "`build.packages` needs dpkg or rpm, which the base lacks");
    }
    lock.stage.wanted = wanted;
  }
  if (cuda && cuda->is_assembled() && !CudaCatalogue::get().from_conda(cuda->version))
    lock.stage.wheels = compiler_wheels(*cuda, previous, lock, source);
}

}  // namespace cudaimg
