#pragma once

#include "base/error.h"
#include "base/file.h"
#include "check/finding.h"

namespace cudaimg {

// Under GitHub Actions, each of these also annotates the spec.

/// Prints an error with its causes and hints on stderr.
ErrorReport report_error(const std::exception& error);

/// Prints a build's findings on stderr.
void report_findings(const Findings& findings, const fs::path& spec);

}  // namespace cudaimg
