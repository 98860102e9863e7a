#include "base/markup.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/console.h"

namespace cudaimg {

std::string xml_text(const std::string& text) {
  using nlohmann::json;
  const std::string replacement = "\uFFFD";
  const json valid = json::parse(json(text).dump(-1, ' ', false, json::error_handler_t::replace));
  std::string escaped;
  for (const char c : valid.get<std::string>()) {
    if (std::string_view("&<>\"\t\n\r").find(c) != std::string_view::npos) {
      escaped += fmt::format("&#{};", static_cast<int>(c));
    } else {
      escaped += static_cast<unsigned char>(c) < ' ' ? replacement : std::string(1, c);
    }
  }
  return replace_all(replace_all(escaped, "\xEF\xBF\xBE", replacement), "\xEF\xBF\xBF",
                     replacement);
}

std::string markdown_code(const std::string& text) {
  if (text.empty()) return {};
  std::string code = xml_text(printable(text));
  for (const char c : std::string_view("\\`*_[]|~$"))
    code = replace_all(std::move(code), {&c, 1}, fmt::format("&#{};", static_cast<int>(c)));
  return "<code>" + code + "</code>";
}

std::string aligned(const std::vector<Strings>& rows, const std::vector<size_t>& right) {
  std::vector<size_t> widths;
  for (const Strings& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const Strings& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      if (widths[i] == 0) continue;
      const std::string gap(widths[i] - row[i].size(), ' ');
      const bool to_right = std::ranges::count(right, i) > 0;
      text.append(to_right ? gap : "").append(printable(row[i])).append(to_right ? "" : gap);
      text += "  ";
    }
    text.erase(text.find_last_not_of(' ') + 1).push_back('\n');
  }
  return text;
}

std::string first_few(const Strings& names) {
  constexpr size_t kShown = 3;
  if (names.size() <= kShown) return join(names, ", ");
  return fmt::format("{} and {} more", join({names.begin(), names.begin() + kShown}, ", "),
                     names.size() - kShown);
}

}  // namespace cudaimg
