#include "check/finding.h"

#include <algorithm>

namespace cudaimg {

const Strings& finding_ids() {
  static const Strings ids = {
      "cpu-jax",          "cpu-onnxruntime", "cpu-tensorflow",    "cpu-torch",
      "cuda-mismatch",    "driver-library",  "duplicate-library", "file-collision",
      "gpu-architecture", "hidden-library",  "missing-library",   "missing-symbol-version",
      "no-c-compiler",    "no-gpu-code",     "old-cudnn",         "old-driver",
      "optional-library", "ptx-too-new",     "wrong-platform"};
  return ids;
}

void check_finding_id(const std::string& id) {
  if (std::ranges::count(finding_ids(), id) == 0)
    throw InvalidInput("`" + id + "` is not a finding's id", suggest(id, finding_ids()));
}

bool has_error(const Findings& findings) {
  return std::ranges::count(findings, Severity::error, &Finding::severity) > 0;
}

std::string serialize_findings(const Findings& findings) {
  std::string bytes;
  for (const Finding& finding : findings) {
    bytes += finding.severity == Severity::error ? 'E' : 'W';
    for (const std::string* text : {&finding.id, &finding.message, &finding.remedy}) {
      bytes.append(cut(*text, '\0').first).push_back('\0');
    }
  }
  return bytes;
}

Findings parse_findings(Bytes bytes) {
  Findings findings;
  while (!bytes.empty()) {
    Finding& finding = findings.emplace_back();
    finding.severity = bytes.starts_with('W') ? Severity::warning : Severity::error;
    bytes.remove_prefix(1);
    for (std::string* text : {&finding.id, &finding.message, &finding.remedy}) {
      if (bytes.find('\0') == Bytes::npos) throw Error("the list of findings ends too early");
      std::tie(*text, bytes) = cut(bytes, '\0');
    }
  }
  return findings;
}

}  // namespace cudaimg
