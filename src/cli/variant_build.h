#pragma once

#include <nlohmann/json_fwd.hpp>
#include <span>

#include "base/progress.h"
#include "build/assemble.h"
#include "build/registry_exchange.h"
#include "cli/destinations.h"
#include "cli/verifier.h"

namespace cudaimg {

/// Takes one variant from its locks to its tags: an image, or an index of one for each platform.
class VariantBuild {
 public:
  /// Throws if what `arguments` ask could not work, so that no build is wasted. `outputs` are the
  /// files that the whole command writes.
  VariantBuild(const Variant& variant, const Arguments& arguments,
               const std::vector<fs::path>& outputs, Workspace& workspace);
  VariantBuild(const VariantBuild&) = delete;
  VariantBuild& operator=(const VariantBuild&) = delete;

  /// Adds an order for each of the variant's specs.
  void order(const LockFile& locks, std::vector<ImageOrder>& orders);
  /// Checks, verifies, writes and tags what those orders gave. Records the layers in `locks`.
  Exit finish(std::span<const AssembledImage> assembled, LockFile& locks,
              const Stopwatch& stopwatch);

  /// The result of `finish`, for --json. Its `images` are empty if nothing was written or tagged.
  nlohmann::json report() const;
  const Variant& variant() const { return variant_; }

 private:
  struct Built {
    const Spec* spec;
    bool has_cuda;
    AssembledImage image;
    Artifact layers;
    std::optional<Verification> verification = {};
  };

  void review(const Spec& spec, AssembledImage image, LockFile& locks);
  ImageSet images() const;
  void upload();
  std::optional<Verification> test(const Built& built, bool uploaded) const;
  Exit verify(bool uploaded);
  void report_verification(const Built& built) const;

  const Variant& variant_;
  Arguments arguments_;
  Workspace& workspace_;
  Destinations destinations_;
  std::vector<ImageName> cache_from_;
  BuildOptions options_;
  Push push_;
  std::optional<RegistryExchange> exchange_;
  bool required_;  ///< Whether only a pass will do.
  Verifier verifier_;
  std::vector<Built> built_;
  Strings written_;
};

}  // namespace cudaimg
