#include <algorithm>

#include "check/rules.h"
#include "oci/image.h"

namespace cudaimg {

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
  const Subject subject(layers, run.env, command);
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
