#include "cli/verifier.h"

#include "base/progress.h"
#include "cli/destinations.h"
#include "run/reports.h"
#include "transport/transport.h"

namespace cudaimg {

Verifier::Verifier(const Arguments& arguments, bool image_in_registry, Workspace& workspace)
    : arguments_(arguments), workspace_(workspace) {
  if (arguments.remote.is_set())
    remote_.emplace(arguments.remote, arguments.probes, image_in_registry);
}

Verification Verifier::run(const StoredImage& stored,
                           const std::optional<ImageReference>& reference) const {
  const TempPath copy(".");
  const ImageReference place = reference.value_or(LayoutReference{copy.path().filename(), {}});
  if (remote_ && !reference) write_image(place, stored, workspace_);
  return remote_ ? remote_->verify(place, stored)
                 : verify(stored.image, arguments_.probes, workspace_);
}

void Verifier::write_report(const Verification& verification, const Digest& digest) const {
  if (!arguments_.junit.empty())
    write_in_place(arguments_.junit, format_junit(verification, digest));
}

void Verifier::attest(const Verification& verification, const StoredImage& stored,
                      const std::vector<std::shared_ptr<Repository>>& repositories) const {
  if (!verification.is_conclusive()) return;
  const Cache& cache = workspace_.cache();
  for (const auto& repository : repositories) {
    const std::string place = repository->name().place();
    const std::string statement = format_attestation(verification, place, stored.digest());
    with_context(fmt::format("cannot attach the result to `{}`", place), [&] {
      attach(*repository, stored.manifest, {Artifact::of(kInTotoType, statement, cache)}, cache);
    });
    progress("Attested", fmt::format("{}@{}", place, stored.digest().str()));
  }
}

}  // namespace cudaimg
