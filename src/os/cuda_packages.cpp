#include "os/cuda_packages.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace cudaimg {
namespace {

std::string first_among(const Strings& choices, const Strings& names) {
  const auto found = std::ranges::find_first_of(choices, names);
  return found == choices.end() ? "" : *found;
}

/// Debian names a library's package after its soname: libnvrtc11.2.
bool is_library(const std::string& name, const std::string& part) {
  const std::string stem = "lib" + part;
  return name.starts_with(stem) && Version::parse(name.substr(stem.size()));
}

}  // namespace

CudaPackages::CudaPackages(const Version& release)
    : major_(std::to_string(release.field(0))),
      suffix_(fmt::format("-{}-{}", release.field(0), release.field(1))) {}

std::vector<Version> CudaPackages::releases_in(const Strings& names) {
  std::set<Version> releases;
  for (const std::string& name : names) {
    if (!name.starts_with("cuda-cudart-")) continue;
    if (const Strings parts = match(name, R"(cuda-cudart-(\d+)-(\d+))"); !parts.empty())
      releases.insert(Version::leading(parts[1] + "." + parts[2]));
  }
  return {releases.begin(), releases.end()};
}

std::vector<Version> CudaPackages::releases_in(const OsPins& pins) {
  std::vector<Version> releases = releases_in(names_of(pins));
  for (const auto& [name, pin] : pins.packages) {
    if (is_library(name, "cudart")) releases.push_back(Version::leading(pin.version).first(2));
  }
  return releases;
}

std::string CudaPackages::find(const std::string& part, const Strings& names) const {
  // The third is cuBLAS in CUDA 10.1 and 10.2.
  std::string found =
      first_among({"cuda-" + part + suffix_, "lib" + part + suffix_, "lib" + part + major_}, names);
  if (!found.empty() || std::ranges::count(names, "cuda-cudart" + suffix_) > 0) return found;
  const auto debians = std::ranges::find_if(names, [&](const std::string& name) {
    return part == "nvcc" ? name == "nvidia-cuda-toolkit" : is_library(name, part);
  });
  return debians == names.end() ? "" : *debians;
}

Strings CudaPackages::compilers(const Strings& installed, const Strings& available) const {
  Strings found = {find("nvcc", available)};
  for (const std::string& name : installed) {
    if (!name.ends_with(suffix_) && name != "libcublas" + major_) continue;
    const std::string end = name.ends_with(suffix_) ? suffix_ : "";
    const std::string stem = name.substr(0, name.size() - (end.empty() ? major_ : end).size());
    found.push_back(first_among(
        {fmt::format("{}-dev{}", stem, end), fmt::format("{}-devel{}", stem, end)}, available));
  }
  std::erase(found, "");
  return found;
}

Strings names_of(const OsPins& pins) {
  Strings names;
  for (const auto& [name, pin] : pins.packages) names.push_back(name);
  return names;
}

}  // namespace cudaimg
