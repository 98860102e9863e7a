#include "os/kernel_driver.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/version.h"

namespace cudaimg {
namespace {

/// By their names at NVIDIA, Debian, Ubuntu and RPM Fusion.
bool is_driver(const std::string& name) {
  if (name.find("nvidia") == std::string::npos && !name.starts_with("cuda-drivers")) return false;
  return !match(name, R"(cuda-drivers(-\d+)?|nvidia-(open|\d+|open-\d+)|)"
                      R"(nvidia-(driver|headless|dkms)(-\d+.*|-latest.*|-branch.*|-full)?|)"
                      R"(nvidia-(.*-)?kernel-(.*-)?dkms|nvidia-(tesla|legacy)(-\w+)?-driver|)"
                      R"(nvidia-kernel-(open-)?\d.*|a?kmod-nvidia.*|linux-modules-nvidia-.*)")
              .empty();
}

}  // namespace

std::set<Id> packages_with_driver(const PackagePool& pool) {
  std::set<Id> found;
  std::vector<Id> others;
  for (const Id id : pool.all()) {
    if (pool.is_installed(id)) continue;
    if (is_driver(pool.name_of(id))) {
      found.insert(id);
    } else {
      others.push_back(id);
    }
  }
  const auto only_driver_meets = [&](Id dependency) {
    const std::vector<Id> providers = pool.providers(dependency);
    return !providers.empty() &&
           std::ranges::all_of(providers, [&](Id id) { return found.contains(id); });
  };
  for (size_t before = 0; std::exchange(before, found.size()) != found.size();) {
    for (const Id id : others) {
      if (std::ranges::any_of(pool.dependencies(id, false), only_driver_meets)) found.insert(id);
    }
  }
  return found;
}

std::string driver_free_advice(const std::string& name, const PackagePool& pool) {
  const Strings parts = match(name, R"(cuda(-runtime)?(-\d+-\d+)?)");
  if (parts.empty()) {
    return is_driver(name) ? "leave it out: the container runtime brings the host's driver"
                           : "it depends on the driver, which an image takes from its host";
  }
  std::string release = parts[2];
  if (release.empty()) {
    const Version newest = Version::leading(pool.version_of(pool.named(name).at(0)));
    release = fmt::format("-{}-{}", newest.field(0), newest.field(1));
  }
  return fmt::format("use `cuda-{}{}`, which is the same without the driver",
                     parts[1].empty() ? "toolkit" : "libraries", release);
}

}  // namespace cudaimg
