#pragma once

#include <optional>

#include "base/location.h"
#include "base/text.h"
#include "base/version.h"

namespace cudaimg {

/// A GPU's compute capability, as in its name: 90 for sm_90.
struct Architecture {
  int number = 0;

  std::string str() const { return "sm_" + std::to_string(number); }
  auto operator<=>(const Architecture&) const = default;  // NOLINT(modernize-use-nullptr)
};

/// What the spec asks of CUDA. The versions of CUDA and cuDNN are prefixes.
struct CudaRequest {
  std::optional<Located<Version>> version;
  Strings libraries;
  bool nvcc = false;  ///< Whether the image keeps the compilers.
  std::optional<Located<Version>> cudnn;
  std::vector<Located<Architecture>> gpus;
  std::optional<Located<Version>> driver;
};

}  // namespace cudaimg
