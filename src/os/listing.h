#pragma once

#include "store/workspace.h"

namespace cudaimg {

/// One of the small files at the top of a repository. Offline, it is the copy from the last time.
std::string read_listing(const std::string& url, Workspace& workspace);
/// The same; nothing if the repository has no such file.
std::optional<std::string> find_listing(const std::string& url, Workspace& workspace);

/// The content of a downloaded list of packages, which may be compressed.
std::string decompressed_text(const fs::path& file);

}  // namespace cudaimg
