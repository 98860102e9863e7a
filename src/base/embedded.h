#pragma once

#include <map>
#include <string_view>

namespace cudaimg {

/// The files of layers/, by their path in it. cmake/embed.cmake generates the definition.
const std::map<std::string_view, std::string_view>& embedded_files();

inline std::string_view embedded(std::string_view path) {
  return embedded_files().at(path);
}

}  // namespace cudaimg
