#include <fmt/core.h>

#include "cli/diagnostics.h"
#include "cli/image_argument.h"
#include "cli/output.h"
#include "cli/verifier.h"
#include "run/reports.h"
#include "transport/transport.h"

namespace cudaimg {

int verify_command(const Arguments& arguments, Workspace& workspace) {
  const ImageReference reference = parse_image_argument(arguments.image);
  const auto* name = std::get_if<ImageName>(&reference);
  if (arguments.attest && name == nullptr)
    throw InvalidInput("--attest needs an image in a registry", "push it first");
  const Verifier verifier(arguments, name != nullptr, workspace);
  const ImageSet set = read_images(reference, workspace, arguments.platform);

  // Whoever tags an index after a pass relies on all of it.
  std::vector<Verification> results;
  Verification all;
  for (const StoredImage& stored : set.images) {
    Verification& result = results.emplace_back(verifier.run(stored, reference));
    if (set.images.size() > 1) result.put_under(stored.image.platform.str());
    all.add(result);
  }
  verifier.write_report(all, set.digest());
  if (arguments.lines) {
    std::cout << to_lines(all, set.digest());
  } else if (!arguments.json) {
    std::cout << format_table(all) << (all.outcome == Exit::done ? "passed\n" : "") << std::flush;
  }

  nlohmann::json platforms;
  for (size_t i = 0; i < results.size(); ++i) {
    platforms.push_back(platform_report(set.images[i], results[i]));
    if (!arguments.attest) continue;
    verifier.attest(results[i], set.images[i],
                    {std::make_shared<Repository>(*name, Repository::Access::push, workspace)});
  }
  if (arguments.json) {
    print_json({{"digest", set.digest().str()},
                {"platforms", platforms},
                {"verification", all.status()},
                {"probes", all.probes}});
  }
  if (all.outcome != Exit::done) {
    const bool foreign = results.size() > 1 && all.outcome == Exit::unsuitable_host;
    report_error(Error(fmt::format("not verified: {}", all.meaning()),
                       foreign ? "an index passes only if each of its images does: test one with "
                                 "--platform, or all with --on kubernetes"
                               : ""));
  }
  return static_cast<int>(all.outcome);
}

}  // namespace cudaimg
