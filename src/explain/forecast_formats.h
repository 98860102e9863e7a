#pragma once

#include <nlohmann/json_fwd.hpp>

#include "explain/forecast.h"

namespace cudaimg {

std::string format_as_text(const Forecast& forecast);
std::string format_as_dot(const Forecast& forecast);
std::string format_as_mermaid(const Forecast& forecast);
/// A picture that needs no other file or font.
std::string format_as_svg(const Forecast& forecast);
void to_json(nlohmann::json& json, const Forecast& forecast);

/// A layer's colours in every picture, by its state.
struct Tint {
  const char* fill;
  const char* line;
};
Tint tint_of(ForecastLayer::State state);

}  // namespace cudaimg
