#pragma once

#include <iostream>
#include <nlohmann/json.hpp>

namespace cudaimg {

/// The one object that --json puts on stdout. Bytes that are not UTF-8 become U+FFFD.
inline void print_json(const nlohmann::json& object, int indent = 2) {
  std::cout << object.dump(indent, ' ', false, nlohmann::json::error_handler_t::replace) << '\n';
}

}  // namespace cudaimg
