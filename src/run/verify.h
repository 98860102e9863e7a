#pragma once

#include "oci/image.h"
#include "store/workspace.h"

namespace cudaimg {

struct Verification {
  /// Exit::done for a pass; otherwise faulty_image, unsuitable_host or no_gpu.
  Exit outcome;
  std::string report;

  /// "passed", "failed" or "not-run".
  std::string_view status() const;
  /// The outcome as a phrase: "the image is faulty".
  std::string_view meaning() const;
};

/// Runs the image's final layer on this host's GPUs.
Verification verify(const Image& image, Workspace& workspace);

}  // namespace cudaimg
