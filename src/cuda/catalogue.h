#pragma once

#include <map>

#include "cuda/request.h"

namespace cudaimg {

/// layers/cuda.yaml, which explains the fields.
struct CudaCatalogue {
  enum class Supplier { wheels, conda, archives };
  struct Archives {
    std::string variable;
    std::string url;
    Strings releases;
    Strings compiler;
  };
  struct Major {
    int number;
    Version driver;
    Version cudnn;
    std::string suffix;
    std::string crt;
    Strings compiler;
    Supplier runtime;
    Supplier nvcc;
  };

  std::vector<Major> majors;
  std::map<Version, std::vector<Architecture>> releases;
  std::map<Architecture, Version> integrated;
  Version cudnn_cutoff;
  Architecture cudnn_cutoff_architecture;
  std::map<std::string, std::string> libraries;
  Strings default_libraries;
  std::map<std::string, std::string> compiler_parts;
  Strings versioned_wheels;
  Strings constraints;
  Strings frameworks;
  Strings abi_packages;
  std::map<std::string, std::string> linked_by;
  std::map<Version, Version> drivers;
  std::map<Version, Version> last_cudnn;
  std::map<Version, Version> gcc;
  Archives archives;
  Strings conda_runtime;
  std::map<std::string, std::string> conda_libraries;
  Strings conda_request;
  Strings conda_compiler;
  std::map<std::string, std::string> companions;
  std::map<std::string, Architecture> gpus;

  static const CudaCatalogue& get();

  /// Whether `cuda` is a known release, a prefix of one, or newer than them all.
  bool covers(const Version& cuda) const;
  /// The rules for a version that the catalogue covers.
  const Major& major_of(const Version& cuda) const;
  const std::vector<Architecture>& architectures_of(const Version& cuda) const;

  /// Whether an extension that is built beside this package may work with that version alone.
  bool binds_extensions(const std::string& package) const;
  int newest_gcc(const Version& cuda) const;
  Version newest_cudnn(const Version& cuda) const;
  Version oldest_driver(const Version& cuda) const;
  bool from_conda(const Version& cuda) const { return major_of(cuda).runtime == Supplier::conda; }

  /// From "sm_90", "9.0" or "H100".
  std::optional<Architecture> parse_gpu(std::string_view text) const;
  Strings gpu_names() const;
};

}  // namespace cudaimg
