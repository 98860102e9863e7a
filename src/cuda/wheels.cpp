#include "cuda/wheels.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "cuda/catalogue.h"
#include "cuda/compatibility.h"

namespace cudaimg {
namespace {

constexpr int kOldestWheels = 11;

/// Every part of the toolkit, by its extra of the cuda-toolkit package.
std::map<std::string, std::string> toolkit_parts() {
  std::map<std::string, std::string> parts = CudaCatalogue::get().libraries;
  const auto& compiler = CudaCatalogue::get().compiler_parts;
  parts.insert(compiler.begin(), compiler.end());
  return parts;
}

std::string with_major(const std::string& stem, int major) {
  return fmt::format("{}-cu{}", stem, major);
}

/// "nvidia-cublas" for "nvidia-cublas-cu12".
std::string stem_of(const std::string& package) {
  const size_t at = package.rfind("-cu");
  return at != std::string::npos && parse_number(package.substr(at + 3)) ? package.substr(0, at)
                                                                         : package;
}

/// The major version of CUDA that a wheel's name or local version says it is built for.
std::optional<int> built_for(const std::string& package, const std::string& version) {
  if (package == CudaCatalogue::get().libraries.at("cudart")) {
    return Version::leading(version).field(0);
  }
  if (package.find("-cu") == std::string::npos && version.find("+cu") == std::string::npos) {
    return std::nullopt;
  }
  Strings found = match(package, R"(.*-(?:cu|cuda)(1\d)\d?x?(?:-.*)?)");
  if (found.empty()) found = match(version, R"(.*\+cu(?:da)?(1\d).*)");
  if (found.empty()) return std::nullopt;
  return std::stoi(found[1]);
}

}  // namespace

std::optional<LockedCuda> find_cuda(const WheelPins& pins, const FilePins& conda) {
  if (conda.contains("cudatoolkit")) {
    return LockedCuda{
        Version::leading(conda.at("cudatoolkit").version).first(2), LockedCuda::Origin::conda,
        conda.contains("cudnn") ? std::optional(Version::leading(conda.at("cudnn").version))
                                : std::nullopt};
  }
  std::optional<LockedCuda> cuda;
  std::optional<Version> cudnn;
  for (const auto& [name, pin] : pins) {
    if (stem_of(name) == "nvidia-cudnn") cudnn = Version::leading(pin.version);
    if (stem_of(name) == CudaCatalogue::get().libraries.at("cudart")) {
      cuda = {Version::leading(pin.version).first(2), LockedCuda::Origin::wheels, std::nullopt};
    }
  }
  if (!cuda) return std::nullopt;
  cuda->cudnn = cudnn;
  if (const auto toolkit = pins.find("cuda-toolkit"); toolkit != pins.end()) {
    const Version release = Version::leading(toolkit->second.version).first(3);
    if (release.starts_with(cuda->version)) cuda->version = release;
  }
  return cuda;
}

std::string library_wheel(const std::string& library, const Version& cuda) {
  return CudaCatalogue::get().libraries.at(library) + CudaCatalogue::get().major_of(cuda).suffix;
}

bool is_nvidia_library(const std::string& package) {
  const std::string stem = stem_of(package);
  return std::ranges::count(CudaCatalogue::get().versioned_wheels, stem) > 0 ||
         std::ranges::any_of(toolkit_parts(),
                             [&](const auto& part) { return part.second == stem; });
}

Strings cuda_requirements(const CudaRequest& request, const WheelVersions& present) {
  if (!request.version) return {};
  const Version& cuda = request.version->value;
  std::set<std::string> extras(request.libraries.begin(), request.libraries.end());
  extras.insert("cudart");
  if (extras.erase("crt") > 0 && !CudaCatalogue::get().from_conda(cuda))
    extras.insert(CudaCatalogue::get().major_of(cuda).crt);
  const Strings& compiler = CudaCatalogue::get().major_of(cuda).compiler;
  if (request.nvcc) extras.insert(compiler.begin(), compiler.end());
  for (const auto& [package, library] : CudaCatalogue::get().linked_by) {
    if (present.contains(package)) extras.insert(library);
  }
  for (const auto& [extra, stem] : toolkit_parts()) {
    if (present.contains(stem + CudaCatalogue::get().major_of(cuda).suffix)) extras.insert(extra);
  }
  Strings requirements = {
      fmt::format("cuda-toolkit[{}]=={}.*", join({extras.begin(), extras.end()}, ","), cuda.str())};
  if (request.cudnn) {
    requirements.push_back(fmt::format("{}=={}.*", with_major("nvidia-cudnn", cuda.field(0)),
                                       request.cudnn->value.str()));
  }
  return requirements;
}

Strings wheel_requirements(const CudaRequest& request, const WheelVersions& present) {
  if (!request.version || !CudaCatalogue::get().from_conda(request.version->value))
    return cuda_requirements(request, present);
  if (!request.cudnn || !present.contains(library_wheel("cudart", request.version->value)))
    return {};
  return {cuda_requirements(request).back()};
}

Strings cuda_constraints(const CudaRequest& request, const WheelVersions& present) {
  const CudaCatalogue& catalogue = CudaCatalogue::get();
  Strings constraints;
  for (const auto& [companion, leader] : catalogue.companions) {
    if (!present.contains(companion) || !present.contains(leader)) continue;
    const Version release = Version::leading(present.at(leader));
    constraints.push_back(
        fmt::format("{}<{}.{}", companion, release.field(0), release.field(1) + 1));
  }
  if (needs_older_cudnn(request)) {
    constraints.push_back("nvidia-cudnn-cu12<" + catalogue.cudnn_cutoff.str());
  }
  if (!request.version) return constraints;
  const Version& cuda = request.version->value;
  if (catalogue.from_conda(cuda)) {
    constraints.push_back(
        fmt::format("{}=={}.*", library_wheel("cudart", cuda), cuda.first(2).str()));
  } else {
    constraints.insert(constraints.end(), catalogue.constraints.begin(),
                       catalogue.constraints.end());
  }

  // No version is below 0, so "<0" excludes a package.
  const std::string own_suffix = catalogue.major_of(cuda).suffix;
  for (int major = kOldestWheels; major <= catalogue.majors.back().number; ++major) {
    if (major == cuda.field(0)) continue;
    for (const std::string& stem : catalogue.versioned_wheels) {
      constraints.push_back(with_major(stem, major) + "<0");
    }
    for (const auto& [extra, stem] : toolkit_parts()) {
      constraints.push_back(with_major(stem, major) + "<0");
    }
  }
  for (const auto& [extra, stem] : toolkit_parts()) {
    if (!own_suffix.empty()) constraints.push_back(stem + "<0");
  }
  return constraints;
}

void check_one_cuda(const WheelVersions& versions, const std::optional<Version>& in_base) {
  std::map<int, Strings> by_major;
  if (in_base) by_major[in_base->field(0)].emplace_back("the base");
  for (const auto& [name, version] : versions) {
    if (const auto major = built_for(name, version)) {
      by_major[*major].push_back(join({name, version}, " "));
    }
  }
  const auto suits = [&](int major) {
    return (!in_base || in_base->field(0) == major) &&
           std::ranges::all_of(versions, [&](const auto& item) {
             const auto& [name, version] = item;
             // Some packages bring a build for each CUDA, and choose one when they are imported.
             return built_for(name, version).value_or(major) == major ||
                    (!is_nvidia_library(name) &&
                     versions.contains(with_major(stem_of(name), major)));
           });
  };
  if (by_major.empty() ||
      std::ranges::any_of(by_major, [&](const auto& item) { return suits(item.first); }))
    return;
  std::string listing;
  for (const auto& [major, packages] : by_major) {
    listing += fmt::format("\n    CUDA {}: {}", major, join(packages, ", "));
  }
  throw InvalidInput("the packages are built for different versions of CUDA:" + listing,
                     "an image holds one CUDA: set `cuda:`, and name the packages' builds for it");
}

}  // namespace cudaimg
