#pragma once

#include <nlohmann/json.hpp>

#include "cli/commands.h"

namespace cudaimg {

/// What became of a variant.
struct VariantResult {
  Exit exit;
  nlohmann::json report;  ///< As `build --json` prints it.
};

/// Builds each variant in a task of one job array. The tasks share layers through the registry.
class ClusterBuild {
 public:
  /// Throws InvalidInput if it could not work.
  ClusterBuild(const Variants& variants, const Arguments& arguments);

  /// The lock must be up to date.
  std::vector<VariantResult> run() const;

 private:
  const Variants& variants_;
  const Arguments& arguments_;
  std::unique_ptr<Scheduler> scheduler_;
  Job job_;
};

}  // namespace cudaimg
