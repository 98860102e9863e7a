#include "archive/owner_mark.h"

#include <sys/xattr.h>

namespace cudaimg {

bool mark_owner(const fs::path& path, Owner owner) {
  return setxattr(path.c_str(), kOwnerMark, &owner, sizeof owner, 0) == 0;
}

std::optional<Owner> marked_owner(const fs::path& path) {
  Owner owner;
  return getxattr(path.c_str(), kOwnerMark, &owner, sizeof owner) == sizeof owner
             ? std::optional(owner)
             : std::nullopt;
}

}  // namespace cudaimg
