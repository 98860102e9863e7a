#pragma once

#include "os/solver.h"

namespace cudaimg {

/// The packages of one CUDA release, by their names in NVIDIA's apt and rpm repositories, or in
/// Debian's and Ubuntu's own.
class CudaPackages {
 public:
  explicit CudaPackages(const Version& release);

  /// The releases of which `names` has a runtime, oldest first.
  static std::vector<Version> releases_in(const Strings& names);
  /// The same of chosen packages, where a version can tell what a name does not.
  static std::vector<Version> releases_in(const OsPins& pins);

  /// The one of `names` that holds a part, such as cublas or nvcc; empty if none does.
  std::string find(const std::string& part, const Strings& names) const;
  /// Those of `available` that compiling needs: nvcc, and the headers of the parts in `installed`.
  Strings compilers(const Strings& installed, const Strings& available) const;
  /// "-12-8", which ends most of the names.
  const std::string& suffix() const { return suffix_; }

 private:
  std::string major_;
  std::string suffix_;
};

Strings names_of(const OsPins& pins);

}  // namespace cudaimg
