#pragma once

#include <iosfwd>
#include <nlohmann/json_fwd.hpp>

#include "check/finding.h"

namespace cudaimg {

/// "error" or "warning"
const char* word_for(Severity severity);

/// Each finding with its remedy. After errors, a line says how to accept them.
void print_findings(const Findings& findings, std::ostream& out);

/// An array of objects with `id`, `severity`, `message` and `remedy`.
nlohmann::json findings_to_json(const Findings& findings);

}  // namespace cudaimg
