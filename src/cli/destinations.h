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
  static Destinations of(const Arguments& arguments, const Variant& variant);
};

/// `arguments` with the variant's values in their references and file names. Its name is the tag of
/// a reference that has none.
Arguments for_variant(Arguments arguments, const Variant& variant);

/// The files that builds of `variants` write.
std::vector<fs::path> files_written(const Variants& variants, const Arguments& arguments);

/// Throws InvalidInput if a place will not do, or two variants would share a file or a tag.
void check_destinations(const Variants& variants, const Arguments& arguments);

/// Parses references that must be in a registry.
std::vector<ImageName> registry_names(const Strings& references);

/// Uploads an image by digest, with its SBOM among its artifacts.
void upload_image(Push& push, const StoredImage& stored, std::vector<Artifact> artifacts,
                  const Cache& cache);

/// For a file that the user names, which may be a pipe or one that a CI system has mounted.
void write_in_place(const std::string& file, Bytes content);

/// Writes `--digest-file`, if it was given.
void write_digest_file(const Arguments& arguments, const Digest& digest);

}  // namespace cudaimg
