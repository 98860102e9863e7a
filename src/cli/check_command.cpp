
#include "check/check.h"
#include "check/read_contents.h"
#include "cli/commands.h"
#include "cli/findings_output.h"
#include "cli/image_argument.h"
#include "cli/output.h"
#include "transport/transport.h"

namespace cudaimg {
namespace {

/// Each option replaces the image's label of the same meaning, except --allow, which adds to it.
CheckOptions options_for(const Arguments& arguments, Annotations labels) {
  if (!arguments.gpus.empty()) labels[kGpusLabel] = join(arguments.gpus, ",");
  if (!arguments.driver.empty()) labels[kDriverLabel] = arguments.driver;
  CheckOptions options = CheckOptions::from_labels(labels);
  for (const std::string& id : arguments.allow) {
    check_finding_id(id);
    options.allow.push_back(id);
  }
  return options;
}

}  // namespace

int check_command(const Arguments& arguments, Workspace& workspace) {
  const StoredImage stored =
      read_image(parse_image_argument(arguments.image), workspace, arguments.platform);
  CheckOptions options = options_for(arguments, stored.image.run.labels);
  options.platform = stored.image.platform;
  const Findings findings =
      check_image(read_contents(stored.image.layers, workspace), stored.image.run, options);
  if (arguments.json) {
    print_json({{"digest", stored.digest().str()}, {"findings", findings_to_json(findings)}});
  } else {
    print_findings(findings, std::cout);
    if (findings.empty()) std::cout << "no findings\n";
  }
  return static_cast<int>(has_error(findings) ? Exit::faulty_image : Exit::done);
}

}  // namespace cudaimg
