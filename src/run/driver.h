#pragma once

#include <optional>
#include <vector>

#include "base/file.h"

namespace cudaimg {

/// The parts of the host's NVIDIA driver that a container needs.
struct HostDriver {
  std::vector<fs::path> libraries;
  std::vector<fs::path> programs;
  /// Device nodes and the like, which keep their paths.
  std::vector<fs::path> devices;

  /// Looks for libcuda.so.1 in LD_LIBRARY_PATH, the CDI specs, the loader's cache and WSL2's
  /// directory, in that order. Nothing if the host has no driver.
  static std::optional<HostDriver> find();
};

}  // namespace cudaimg
