#include "archive/entry.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace cudaimg {

std::string clean_path(std::string_view path) {
  Strings parts = split(path, "/");
  std::erase(parts, ".");
  if (std::ranges::count(parts, "..") > 0 || path.find('\0') != std::string_view::npos) {
    throw Error(fmt::format("the path `{}` leads out of its archive", path));
  }
  return join(parts, "/");
}

std::string parent_of(std::string_view path) {
  const size_t slash = path.rfind('/');
  return std::string(path.substr(0, slash == std::string_view::npos ? 0 : slash));
}

std::string name_of(std::string_view path) {
  return std::string(path.substr(path.rfind('/') + 1));
}

}  // namespace cudaimg
