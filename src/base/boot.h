#pragma once

#include <cstdint>
#include <fstream>

namespace cudaimg {

/// A number that differs between hosts, and after each restart of one.
inline uint32_t boot_number() {
  static const uint32_t number = [] {
    uint32_t start = 0;
    std::ifstream("/proc/sys/kernel/random/boot_id") >> std::hex >> start;
    return start;
  }();
  return number;
}

}  // namespace cudaimg
