#pragma once

#include "os/extract.h"

namespace cudaimg {

/// Writes a copy of a .deb with its members decompressed. dpkg decompresses on one core, in the
/// middle of its work; copies made beforehand, in parallel, spare it that. Throws at a path that
/// no image can hold.
void decompress_deb(const fs::path& deb, const fs::path& copy);

}  // namespace cudaimg
