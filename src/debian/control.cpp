#include "debian/control.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace cudaimg {

std::vector<std::string_view> control_paragraphs(std::string_view text) {
  std::vector<std::string_view> paragraphs;
  for (size_t start = 0; start < text.size();) {
    const size_t end = std::min(text.find("\n\n", start), text.size());
    paragraphs.push_back(text.substr(start, end - start));
    start = end + 2;
  }
  return paragraphs;
}

std::string_view control_field(std::string_view paragraph, std::string_view name) {
  const std::string label = fmt::format("\n{}:", name);
  size_t start = label.size() - 1;
  if (!paragraph.starts_with(label.substr(1))) {
    start = paragraph.find(label);
    if (start == std::string_view::npos) return {};
    start += label.size();
  }
  size_t end = paragraph.find('\n', start);
  while (end != std::string_view::npos && paragraph.substr(end).starts_with("\n ")) {
    end = paragraph.find('\n', end + 1);
  }
  return trim(paragraph.substr(start, end - start));
}

std::vector<std::string_view> installed_paragraphs(std::string_view status) {
  std::vector<std::string_view> paragraphs = control_paragraphs(status);
  std::erase_if(paragraphs, [](std::string_view paragraph) {
    return !control_field(paragraph, "Status").ends_with(" installed");
  });
  return paragraphs;
}

}  // namespace cudaimg
