#pragma once

#include "archive/root.h"

namespace cudaimg {

/// Writes a copy of a .deb with its members decompressed. dpkg decompresses on one core, in the
/// middle of its work; copies made beforehand, in parallel, spare it that.
void decompress_deb(const fs::path& deb, const fs::path& copy);

/// Extracts a package's files, and runs none of its scripts.
void extract_deb(const fs::path& deb, const Root& root);

}  // namespace cudaimg
