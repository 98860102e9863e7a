#pragma once

#include "cli/commands.h"
#include "registry/push.h"
#include "transport/reference.h"

namespace cudaimg {

/// Where a command's image goes.
struct Destinations {
  std::optional<ImageReference> local;
  std::vector<ImageName> pushed;

  /// From `-o` and `--push`. With neither, the image goes to NAME.oci. Throws if a place will not
  /// do.
  static Destinations of(const Arguments& arguments, const std::string& name);
};

/// Parses references that must be in a registry.
std::vector<ImageName> registry_names(const Strings& references);

/// Completes a push, with the image's SBOM among its artifacts.
void finish_push(Push& push, const StoredImage& stored, std::vector<Artifact> artifacts,
                 const Cache& cache);

/// Writes `--digest-file`, if it was given.
void write_digest_file(const Arguments& arguments, const StoredImage& stored);

}  // namespace cudaimg
