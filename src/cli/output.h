#pragma once

#include <iostream>
#include <nlohmann/json.hpp>

namespace cudaimg {

/// The one object that --json puts on stdout. Bytes that are not UTF-8 become U+FFFD.
inline void print_json(const nlohmann::json& object) {
  std::cout << object.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) << '\n';
}

}  // namespace cudaimg
