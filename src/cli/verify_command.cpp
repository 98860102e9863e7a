#include <fmt/core.h>

#include "base/progress.h"
#include "cli/diagnostics.h"
#include "cli/output.h"
#include "cli/verifier.h"
#include "run/reports.h"
#include "transport/transport.h"

namespace cudaimg {

int verify_command(const Arguments& arguments, Workspace& workspace) {
  const ImageReference reference = parse_reference(arguments.image);
  const auto* name = std::get_if<ImageName>(&reference);
  if (arguments.attest && name == nullptr)
    throw InvalidInput("--attest needs an image in a registry", "push it first");
  const Verifier verifier(arguments, name != nullptr, workspace);
  const std::vector<StoredImage> all =
      arguments.platform ? std::vector<StoredImage>() : read_images(reference, workspace).images;
  const StoredImage stored =
      all.size() == 1 ? all[0] : read_image(reference, workspace, arguments.platform);
  const Verification verification = verifier.run(stored, reference);
  verifier.write_report(verification, stored.digest());

  if (arguments.lines) {
    std::cout << to_lines(verification, stored.digest());
  } else if (!arguments.json) {
    std::cout << format_table(verification)
              << (verification.outcome == Exit::done ? "passed\n" : "") << std::flush;
  }
  for (const StoredImage& other : all) {
    if (other.digest() == stored.digest()) continue;
    progress("Note", fmt::format("{0} is not verified: on a host of that kind, add --platform {0}",
                                 other.image.platform.str()));
  }
  if (arguments.attest) {
    verifier.attest(verification, stored,
                    {std::make_shared<Repository>(*name, Repository::Access::push, workspace)});
  }
  if (arguments.json) {
    print_json({{"digest", stored.digest().str()},
                {"verification", verification.status()},
                {"probes", verification.probes}});
  }
  if (verification.outcome != Exit::done) {
    report_error(Error(fmt::format("not verified: {}", verification.meaning())));
  }
  return static_cast<int>(verification.outcome);
}

}  // namespace cudaimg
