#pragma once

#include <span>

#include "check/finding.h"
#include "contents/contents.h"
#include "cuda/request.h"

namespace cudaimg {

struct RunConfig;

/// The labels in which an image keeps its spec's `gpus`, `driver` and `verify.allow`.
inline constexpr const char* kGpusLabel = "dev.cudaimg.gpus";
inline constexpr const char* kDriverLabel = "dev.cudaimg.driver";
inline constexpr const char* kAllowLabel = "dev.cudaimg.allow";

struct CheckOptions {
  /// The GPUs that the user listed. With none, the image must only run on some GPU.
  std::vector<Architecture> gpus = {};
  /// The oldest driver that it must run on.
  std::optional<Version> driver = {};
  /// The ids of findings to leave out.
  Strings allow = {};
  /// The packages that were built from sources with .cu files in them.
  Strings built_from_cuda = {};
  Platform platform = {};

  /// Throws InvalidInput for a value that is not known.
  static CheckOptions from_labels(std::map<std::string, std::string> labels);
};

/// The variables that count.
inline const Strings kCheckedVariables = {"CC", "LD_LIBRARY_PATH", "PATH"};

/// What is wrong with an image, errors first. `layers` is lowest first. Of `run`, those variables,
/// the entry point, the command and the working directory count.
Findings check_image(std::span<const LayerContents> layers, const RunConfig& run,
                     const CheckOptions& options);

/// Those of `candidates` that all the essential GPU code of an image can run on.
std::vector<Architecture> supported_architectures(std::span<const LayerContents> layers,
                                                  std::vector<Architecture> candidates,
                                                  const std::optional<Version>& driver,
                                                  Platform platform = {});

}  // namespace cudaimg
