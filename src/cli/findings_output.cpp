#include "cli/findings_output.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <ostream>
#include <set>

#include "base/console.h"

namespace cudaimg {

const char* word_for(Severity severity) {
  return severity == Severity::error ? "error" : "warning";
}

void print_findings(const Findings& findings, std::ostream& out) {
  std::set<std::string> errors;
  for (const Finding& finding : findings) {
    out << fmt::format("{}: {} [{}]\n", word_for(finding.severity), printable(finding.message),
                       finding.id);
    if (!finding.remedy.empty()) out << "  hint: " << printable(finding.remedy) << '\n';
    if (finding.severity == Severity::error && std::ranges::count(finding_ids(), finding.id) > 0)
      errors.insert(finding.id);
  }
  if (errors.empty()) return;
  out << fmt::format(
      "note: to accept the image as it is, put `verify: {{allow: [{}]}}` in its spec\n",
      join({errors.begin(), errors.end()}, ", "));
}

nlohmann::json findings_to_json(const Findings& findings) {
  nlohmann::json list = nlohmann::json::array();
  for (const Finding& finding : findings) {
    list.push_back({{"id", finding.id},
                    {"severity", word_for(finding.severity)},
                    {"message", finding.message},
                    {"remedy", finding.remedy}});
  }
  return list;
}

}  // namespace cudaimg
