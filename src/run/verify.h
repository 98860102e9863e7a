#pragma once

#include "oci/image.h"
#include "run/verification.h"
#include "store/workspace.h"

namespace cudaimg {

struct ProbeOptions {
  bool quick = false;          ///< Only the test kernels.
  std::optional<int> seconds;  ///< The time limit of each probe.

  /// As the image's runner takes them, and `cudaimg verify` too.
  Strings arguments() const;
  /// The command that runs the probes, inside the image.
  Strings runner() const;
};

/// Runs the image's final layer on this host's GPUs.
Verification verify(const Image& image, const ProbeOptions& options, Workspace& workspace);

}  // namespace cudaimg
