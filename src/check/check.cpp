#include <fmt/core.h>

#include <algorithm>

#include "check/rules.h"
#include "cuda/catalogue.h"
#include "oci/image.h"

namespace cudaimg {

CheckOptions CheckOptions::from_labels(std::map<std::string, std::string> labels) {
  const CudaCatalogue& catalogue = CudaCatalogue::get();
  const std::string& driver = labels[kDriverLabel];
  CheckOptions options{.driver = Version::parse(driver), .allow = split(labels[kAllowLabel], ", ")};
  if (!options.driver && !driver.empty())
    throw InvalidInput(fmt::format("`{}` is not a driver's version", driver), "name one as 550");
  for (const std::string& name : split(labels[kGpusLabel], ",")) {
    const auto gpu = catalogue.parse_gpu(trim(name));
    if (!gpu) {
      const std::string advice = did_you_mean(name, catalogue.gpu_names());
      throw InvalidInput(fmt::format("`{}` is not a known GPU", name),
                         advice.empty() ? "name one as sm_90, 9.0 or H100" : advice);
    }
    if (std::ranges::count(options.gpus, *gpu) == 0) options.gpus.push_back(*gpu);
  }
  return options;
}

Findings check_image(std::span<const LayerContents> layers, const RunConfig& run,
                     const CheckOptions& options) {
  Strings command;
  for (const Strings* part : {&run.entrypoint, &run.cmd}) {
    for (const std::string& words : *part) {
      // The command may be a line for a shell.
      for (const std::string& word : split(words, " "))
        command.push_back(fs::path(run.workdir) / word);
    }
  }
  const Subject subject(layers, options.platform, run.env, command);
  Findings findings;
  check_frameworks(subject, findings);
  check_collisions(subject, findings);
  check_libraries(subject, findings);
  check_providers(subject, findings);
  check_gpu_code(subject, options, findings);
  std::erase_if(findings, [&](const Finding& finding) {
    return std::ranges::count(options.allow, finding.id) > 0;
  });
  std::ranges::stable_sort(
      findings, {}, [](const Finding& finding) { return std::tie(finding.severity, finding.id); });
  return findings;
}

}  // namespace cudaimg
