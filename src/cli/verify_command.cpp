#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/output.h"
#include "run/verify.h"
#include "transport/transport.h"

namespace cudaimg {

int verify_command(const Arguments& arguments, Workspace& workspace) {
  const StoredImage stored = read_image(parse_reference(arguments.image), workspace);
  const Verification verification = verify(stored.image, workspace);
  if (arguments.json) {
    print_json({{"digest", stored.digest().str()},
                {"verification", verification.status()},
                {"report", split(verification.report, "\n")}});
  } else {
    std::cout << verification.report;
    if (verification.outcome == Exit::done) std::cout << "passed\n";
  }
  if (verification.outcome != Exit::done) {
    std::cerr << describe(Error(fmt::format("not verified: {}", verification.meaning()))).text;
  }
  return static_cast<int>(verification.outcome);
}

}  // namespace cudaimg
