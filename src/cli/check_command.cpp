#include <fmt/core.h>

#include "check/check.h"
#include "check/read_contents.h"
#include "cli/commands.h"
#include "cli/findings_output.h"
#include "cli/output.h"
#include "cuda/catalogue.h"
#include "transport/transport.h"

namespace cudaimg {
namespace {

/// Each option replaces the image's label of the same meaning, except --allow, which adds to it.
CheckOptions options_for(const Arguments& arguments, Annotations labels) {
  const CudaCatalogue& catalogue = CudaCatalogue::get();
  CheckOptions options{.allow = split(labels[kAllowLabel], ", ")};
  for (const std::string& name :
       arguments.gpus.empty() ? split(labels[kGpusLabel], ",") : arguments.gpus) {
    const auto gpu = catalogue.parse_gpu(trim(name));
    if (!gpu) {
      const std::string advice = did_you_mean(name, catalogue.gpu_names());
      throw InvalidInput(fmt::format("`{}` is not a known GPU", name),
                         advice.empty() ? "name one as sm_90, 9.0 or H100" : advice);
    }
    if (std::ranges::count(options.gpus, *gpu) == 0) options.gpus.push_back(*gpu);
  }
  const std::string& driver = arguments.driver.empty() ? labels[kDriverLabel] : arguments.driver;
  options.driver = Version::parse(driver);
  if (!options.driver && !driver.empty()) {
    throw InvalidInput(fmt::format("`{}` is not a driver's version", driver), "name one as 550");
  }
  for (const std::string& id : arguments.allow) {
    if (std::ranges::count(finding_ids(), id) == 0) {
      throw InvalidInput(fmt::format("`{}` is not a finding's id", id), suggest(id, finding_ids()));
    }
    options.allow.push_back(id);
  }
  return options;
}

}  // namespace

int check_command(const Arguments& arguments, Workspace& workspace) {
  const StoredImage stored = read_image(parse_reference(arguments.image), workspace);
  const CheckOptions options = options_for(arguments, stored.image.run.labels);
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
