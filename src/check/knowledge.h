#pragma once

#include <map>

#include "base/text.h"

namespace cudaimg {

/// Whether a pattern with the shell's wildcards matches all of `name`. `*` matches slashes too.
bool matches(const std::string& pattern, const std::string& name);
bool matches(const Strings& patterns, const std::string& name);

/// The value of the first key that matches `name`; empty if none does.
template <typename Value>
Value look_up(const std::map<std::string, Value>& by_pattern, const std::string& name) {
  for (const auto& [pattern, value] : by_pattern) {
    if (matches(pattern, name)) return value;
  }
  return {};
}

/// layers/check.yaml, which explains the fields.
struct Knowledge {
  struct Framework {
    Strings packages;
    Strings cpu;
    std::string plugin;
    std::string file;
    Strings cpu_marks;
    std::string id;
    bool often_on_cpu;
    std::string remedy;
  };

  Strings driver_libraries;
  std::map<std::string, std::string> cuda_libraries;
  std::map<std::string, Strings> dlopens;
  Strings preloaders;
  Strings essential;
  Strings ignored;
  Strings incidental_gpu_code;
  Strings compile_at_run_time;
  Strings interchangeable;
  std::vector<Framework> frameworks;
  std::map<int, int> ptx_drivers;  ///< By GpuCode::ptx_version.
  std::map<int, int> gpu_drivers;
  std::map<std::string, std::string> debian_packages;

  static const Knowledge& get();

  bool is_cuda_library(const std::string& name) const {
    return !look_up(cuda_libraries, name).empty();
  }
};

}  // namespace cudaimg
