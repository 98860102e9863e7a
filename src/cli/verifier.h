#pragma once

#include "cli/commands.h"
#include "registry/referrers.h"

namespace cudaimg {

/// Verifies where the command line says: here, through a launcher, or on a cluster.
class Verifier {
 public:
  /// Throws InvalidInput if that could not work.
  Verifier(const Arguments& arguments, bool image_in_registry, Workspace& workspace);

  bool is_remote() const { return remote_.has_value(); }

  /// Another host reads the image from `reference`, or without one from a
  /// temporary layout in the current directory.
  Verification run(const StoredImage& stored, const std::optional<ImageReference>& reference) const;

  /// Writes `--junit`, if it was given.
  void write_report(const Verification& verification, const Digest& digest) const;

  /// Attaches a conclusive result to the image, which each repository has.
  void attest(const Verification& verification, const StoredImage& stored,
              const std::vector<std::shared_ptr<Repository>>& repositories) const;

 private:
  const Arguments& arguments_;
  Workspace& workspace_;
  std::optional<RemoteVerifier> remote_;
};

}  // namespace cudaimg
