#pragma once

#include "archive/root.h"

namespace cudaimg {

/// Extracts a package's files, and runs none of its scripts.
void extract_deb(const fs::path& deb, const Root& root);
/// The same, but only the plain files.
void extract_rpm(const fs::path& rpm, const Root& root);

}  // namespace cudaimg
