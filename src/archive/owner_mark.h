#pragma once

#include <optional>

#include "archive/entry.h"
#include "base/file.h"

namespace cudaimg {

/// An extended attribute that says who a file would belong to, where it cannot be given away. It
/// follows the file through renames, links and an overlay's copies. A symbolic link cannot have
/// one.
inline constexpr const char* kOwnerMark = "user.cudaimg.owner";

/// `path` must not be a symbolic link. Returns false if the file cannot be marked.
bool mark_owner(const fs::path& path, Owner owner);
std::optional<Owner> marked_owner(const fs::path& path);

}  // namespace cudaimg
