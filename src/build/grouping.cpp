#include "build/grouping.h"

#include <algorithm>

#include "base/markup.h"
#include "cuda/wheels.h"

namespace cudaimg {
namespace {

struct Limits {
  size_t large;
  unsigned long shared;
};

// With about 20 NVIDIA libraries, these keep an image under 60 layers. Some runtimes fail near 64.
constexpr uint64_t kLargeFrom = 4'000'000;
constexpr Limits kWheelLimits{10, 12};
constexpr Limits kCondaLimits{3, 3};

std::vector<PackageGroup> group(const FilePins& pins, bool bytecode, Limits limits) {
  std::vector<PackageGroup> groups;
  Strings others;
  for (const auto& [name, pin] : pins) {
    if (is_nvidia_library(name)) {
      groups.push_back({name, {name}});
    } else {
      others.push_back(name);
    }
  }
  const auto size_of = [&](const std::string& name) { return pins.at(name).blob.size; };
  std::ranges::stable_sort(others, std::greater(), size_of);

  std::map<unsigned long, Strings> shared;
  for (size_t rank = 0; rank < others.size(); ++rank) {
    const std::string& name = others[rank];
    if (rank < limits.large && size_of(name) >= kLargeFrom) {
      groups.push_back({name, {name}});
      if (bytecode) groups.push_back({name + " bytecode", {name}, false, true});
    } else {
      shared[std::stoul(Digest::of(name).hex().substr(0, 8), nullptr, 16) % limits.shared]
          .push_back(name);
    }
  }
  for (auto& [number, names] : shared) {
    std::ranges::sort(names);
    groups.push_back({first_few(names), names, true, bytecode});
  }
  return groups;
}

}  // namespace

std::vector<PackageGroup> group_wheels(const WheelPins& pins, bool bytecode) {
  return group(pins, bytecode, kWheelLimits);
}

std::vector<PackageGroup> group_conda(const FilePins& pins) {
  return group(pins, false, kCondaLimits);
}

}  // namespace cudaimg
