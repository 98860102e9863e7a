#include "explain/forecast_formats.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/console.h"
#include "base/markup.h"

namespace cudaimg {
namespace {

/// The lines in a layer's box, each passed through `escape`.
Strings caption(const Forecast& forecast, const ForecastLayer& layer,
                std::string (*escape)(const std::string&)) {
  const std::string sharing = forecast.sharing(layer);
  return {escape(layer.name),
          escape(layer.size_text() + (sharing.empty() ? "" : ", in " + sharing)),
          escape(layer.outlook())};
}

/// Graphviz reads XML's entities in a label.
std::string dot_text(const std::string& text) {
  return replace_all(xml_text(printable(text)), "\\", "\\\\");
}

std::string mermaid_text(const std::string& text) {
  std::string escaped;
  for (const char c : printable(text)) {
    const bool special = std::string_view("\"#$%&*<>\\_`:[]").find(c) != std::string_view::npos;
    escaped += special ? fmt::format("#{};", static_cast<int>(c)) : std::string(1, c);
  }
  return escaped;
}

}  // namespace

Tint tint_of(ForecastLayer::State state) {
  constexpr std::array<Tint, 4> kTints = {{{"#b7e4c7", "#1b7a43"},
                                           {"#dde1e6", "#57606a"},
                                           {"#bcd9f7", "#1b5fa8"},
                                           {"#ffd3a1", "#b3500a"}}};
  return kTints.at(static_cast<size_t>(state));
}

std::string format_as_text(const Forecast& forecast) {
  std::vector<Strings> rows = {{"LAYER", "SIZE", "SHARED BY", "STATE"}};
  for (const ForecastLayer& layer : forecast.layers)
    rows.push_back({layer.name, layer.size_text(), forecast.sharing(layer), layer.outlook()});
  return aligned(rows, {1}) + forecast.summary() + "\n";
}

std::string format_as_dot(const Forecast& forecast) {
  std::string text = fmt::format(
      "digraph layers {{\n  label=\"{}\"; labelloc=t; rankdir=LR; fontname=sans\n"
      "  node [shape=box, style=\"filled,rounded\", fontname=sans]\n",
      dot_text(forecast.name + ": " + forecast.summary()));
  for (size_t i = 0; i < forecast.layers.size(); ++i) {
    const ForecastLayer& layer = forecast.layers[i];
    const Tint tint = tint_of(layer.state);
    text += fmt::format("  n{} [label=\"{}\", fillcolor=\"{}\", color=\"{}\"]\n", i,
                        join(caption(forecast, layer, dot_text), "\\n"), tint.fill, tint.line);
    for (const size_t need : layer.needs) text += fmt::format("  n{} -> n{}\n", need, i);
  }
  return text + "}\n";
}

std::string format_as_mermaid(const Forecast& forecast) {
  std::string text = "flowchart LR\n";
  std::map<std::string, Tint> classes;
  for (size_t i = 0; i < forecast.layers.size(); ++i) {
    const ForecastLayer& layer = forecast.layers[i];
    classes[layer.state_word()] = tint_of(layer.state);
    text += fmt::format("  n{}[\"{}\"]:::{}\n", i,
                        join(caption(forecast, layer, mermaid_text), "<br>"), layer.state_word());
    for (const size_t need : layer.needs) text += fmt::format("  n{} --> n{}\n", need, i);
  }
  for (const auto& [name, tint] : classes)
    text += fmt::format("  classDef {} fill:{},stroke:{},color:#000\n", name, tint.fill, tint.line);
  return text;
}

void to_json(nlohmann::json& json, const Forecast& forecast) {
  json = {{"images", forecast.images}, {"layers", nlohmann::json::array()}};
  for (const ForecastLayer& layer : forecast.layers) {
    json["layers"].push_back({{"name", layer.name},
                              {"state", layer.state_word()},
                              {"reason", layer.reason},
                              {"size", layer.size ? nlohmann::json(*layer.size) : nlohmann::json()},
                              {"estimate", layer.size_is_estimate},
                              {"needs", layer.needs},
                              {"images", layer.images}});
  }
}

}  // namespace cudaimg
