#include "archive/root.h"

#include "archive/entry.h"

namespace cudaimg {

std::string Root::resolve(std::string_view path) const {
  return follow_links(path, [&](const std::string& place) {
    std::error_code not_a_link;
    return fs::read_symlink(directory_ / place, not_a_link).string();
  });
}

}  // namespace cudaimg
