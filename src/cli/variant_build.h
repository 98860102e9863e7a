#pragma once

#include <nlohmann/json_fwd.hpp>

#include "build/assemble.h"
#include "cli/destinations.h"
#include "cli/verifier.h"

namespace cudaimg {

/// Takes one variant from its locks to its tags: an image, or an index of one for each platform.
class VariantBuild {
 public:
  /// Throws if what `arguments` ask could not work, so that no build is wasted.
  VariantBuild(const Variant& variant, const Arguments& arguments, Workspace& workspace);
  VariantBuild(const VariantBuild&) = delete;
  VariantBuild& operator=(const VariantBuild&) = delete;

  /// Records the layers in `locks`. `outputs` are the files that the whole command writes.
  Exit run(LockFile& locks, const std::vector<fs::path>& outputs);

  /// The result of `run`, for --json. Its `images` are empty if nothing was written or tagged.
  nlohmann::json report() const;
  const std::string& name() const { return variant_.name; }

 private:
  struct Built {
    const Spec* spec;
    bool has_cuda;
    AssembledImage image;
    Artifact layers;
    std::optional<Verification> verification = {};
  };

  void assemble_image(const Spec& spec, LockFile& locks, const std::vector<fs::path>& outputs);
  ImageSet images() const;
  void upload();
  Exit verify(bool uploaded);
  void report_verification(const Built& built) const;

  const Variant& variant_;
  Arguments arguments_;
  Workspace& workspace_;
  Destinations destinations_;
  std::vector<ImageName> cache_from_;
  Push push_;
  bool required_;  ///< Whether only a pass will do.
  Verifier verifier_;
  std::vector<Built> built_;
  Strings written_;
};

}  // namespace cudaimg
