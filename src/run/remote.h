#pragma once

#include "cluster/scheduler.h"
#include "run/verify.h"
#include "transport/reference.h"

namespace cudaimg {

/// How to reach a GPU that this host lacks.
struct RemoteOptions {
  std::string launcher;  ///< The start of a shell command.
  Cluster cluster = Cluster::none;
  Strings gpu_types;  ///< One job for each; with none, one job on any GPU.
  ClusterOptions jobs;

  bool is_set() const { return !launcher.empty() || cluster != Cluster::none; }
};

/// Verifies images through a launcher or on a cluster.
class RemoteVerifier {
 public:
  /// Throws InvalidInput if it could not work, so that no build is wasted.
  RemoteVerifier(RemoteOptions options, ProbeOptions probes, bool image_in_registry);

  /// `reference` is where the other host finds the image.
  Verification verify(ImageReference reference, const StoredImage& stored) const;

 private:
  Verification launch(const Strings& command, const Digest& digest) const;
  Verification read_result(const JobState& job, const Digest& digest) const;

  RemoteOptions options_;
  ProbeOptions probes_;
  std::unique_ptr<Scheduler> scheduler_;
};

}  // namespace cudaimg
