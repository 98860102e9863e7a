#pragma once

#include <nlohmann/json_fwd.hpp>

#include "explain/difference.h"

namespace cudaimg {

std::string format_as_text(const Difference& difference);
/// For a comment on a pull request. Long tables are folded, and cut short.
std::string format_as_markdown(const Difference& difference);
void to_json(nlohmann::json& json, const Difference& difference);

}  // namespace cudaimg
