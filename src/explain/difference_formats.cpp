#include "explain/difference_formats.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/console.h"
#include "base/markup.h"

namespace cudaimg {
namespace {

std::vector<std::pair<std::string, const Changes*>> sections_of(const Difference& difference) {
  return {{"Packages", &difference.packages},
          {"Settings", &difference.settings},
          {"Layers", &difference.layers},
          {"Files", &difference.files}};
}

std::string summary(const Difference& difference) {
  if (difference.empty()) return "No differences.";
  if (!difference.pull_bytes)
    return "What a pull would move is known once both locks have been built.";
  if (*difference.pull_bytes == 0) return "A pull would move no layer.";
  return fmt::format("A pull would move {} of {}.", human_size(*difference.pull_bytes),
                     human_size(difference.image_bytes));
}

std::string markdown_table(const std::string& title, const Changes& changes) {
  constexpr size_t kFoldedFrom = 16;
  // GitHub refuses a comment of more than 65536 characters.
  constexpr size_t kMostBytes = 14'000;
  std::string table = fmt::format("| {} | Before | After |\n|---|---|---|\n", title);
  size_t left = changes.size();
  for (const auto& [name, before, after] : changes) {
    const std::string row =
        fmt::format("| {} | {} | {} |\n", markdown_code(name), markdown_code(before.value_or("")),
                    markdown_code(after.value_or("")));
    if (table.size() + row.size() > kMostBytes) break;
    table += row;
    --left;
  }
  if (left > 0) table += fmt::format("| and {} more | | |\n", left);
  if (changes.size() < kFoldedFrom) return table;
  return fmt::format("<details><summary>{}: {} changes</summary>\n\n{}\n</details>\n", title,
                     changes.size(), table);
}

}  // namespace

std::string format_as_text(const Difference& difference) {
  std::string text = difference.label.empty() ? "" : printable(difference.label) + ":\n";
  for (const auto& [title, changes] : sections_of(difference)) {
    std::vector<Strings> rows;
    for (const Change& change : *changes) {
      const auto& [name, before, after] = change;
      rows.push_back({std::string("  ") + change.verb(), name,
                      before && after ? fmt::format("{} -> {}", *before, *after)
                                      : before.value_or(after.value_or(""))});
    }
    if (!rows.empty()) text += fmt::format("{}\n{}", title, aligned(rows));
  }
  return text + summary(difference) + "\n";
}

std::string format_as_markdown(const Difference& difference) {
  std::string text =
      difference.label.empty() ? "" : "### " + markdown_code(difference.label) + "\n\n";
  text += fmt::format("**{}**\n", summary(difference));
  for (const auto& [title, changes] : sections_of(difference)) {
    if (!changes->empty()) text.append("\n").append(markdown_table(title, *changes));
  }
  return text;
}

void to_json(nlohmann::json& json, const Difference& difference) {
  const auto or_null = [](const auto& value) {
    return value ? nlohmann::json(*value) : nlohmann::json();
  };
  json = {{"pull_bytes", or_null(difference.pull_bytes)}};
  if (!difference.label.empty()) json["label"] = difference.label;
  for (const auto& [title, changes] : sections_of(difference)) {
    nlohmann::json& list = json[lowercase(title)] = nlohmann::json::array();
    for (const auto& [name, before, after] : *changes)
      list.push_back({{"name", name}, {"before", or_null(before)}, {"after", or_null(after)}});
  }
}

}  // namespace cudaimg
