#pragma once

#include "base/bytes.h"
#include "base/text.h"

namespace cudaimg {

enum class Severity { error, warning };

/// Something that is wrong with an image. docs/findings.md lists the ids.
struct Finding {
  std::string id;
  Severity severity = Severity::error;
  std::string message;
  std::string remedy;  ///< The change to the spec that mends it.

  bool operator==(const Finding&) const = default;
};

using Findings = std::vector<Finding>;

/// Every id that can be allowed.
const Strings& finding_ids();

/// Throws InvalidInput, with the nearest id, unless it is one of those.
void check_finding_id(const std::string& id);

bool has_error(const Findings& findings);

/// As kept in the cache. Parsing throws Error if the bytes are damaged.
std::string serialize_findings(const Findings& findings);
Findings parse_findings(Bytes bytes);

}  // namespace cudaimg
