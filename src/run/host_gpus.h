#pragma once

#include "base/version.h"
#include "cuda/request.h"
#include "run/driver.h"

namespace cudaimg {

/// What the host's driver says of itself.
struct HostGpus {
  struct Gpu {
    std::string name;
    Architecture architecture;
  };

  Version cuda;  ///< The newest that it was made for.
  std::vector<Gpu> gpus;

  /// Loads the driver into this process. Throws if that fails.
  static HostGpus ask(const HostDriver& driver);

  enum class Support { none, ptx, machine_code };
  /// How an image of this release of CUDA would run on `gpu`.
  Support support(const Version& release, const Gpu& gpu) const;
};

}  // namespace cudaimg
