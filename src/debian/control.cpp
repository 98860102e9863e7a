#include "debian/control.h"

#include <strings.h>

#include <algorithm>

#include "base/text.h"

namespace cudaimg {

namespace {

/// The line that starts at `start`, with its end.
std::string_view line_at(std::string_view text, size_t start) {
  return text.substr(start, std::min(text.find('\n', start), text.size() - 1) + 1 - start);
}

}  // namespace

std::vector<std::string_view> control_paragraphs(std::string_view text) {
  std::vector<std::string_view> paragraphs;
  for (size_t start = 0; start < text.size();) {
    size_t end = start;
    for (std::string_view line; end < text.size() && !trim(line = line_at(text, end)).empty();)
      end += line.size();
    if (end > start) paragraphs.push_back(trim(text.substr(start, end - start)));
    start = end + line_at(text, end).size();
  }
  return paragraphs;
}

std::string_view control_field(std::string_view paragraph, std::string_view name) {
  for (size_t at = 0; at < paragraph.size();) {
    const std::string_view line = line_at(paragraph, at);
    const size_t value = at + name.size() + 1;
    at += line.size();
    if (line.size() <= name.size() || line[name.size()] != ':' ||
        strncasecmp(line.data(), name.data(), name.size()) != 0)
      continue;
    while (at < paragraph.size() && (paragraph[at] == ' ' || paragraph[at] == '\t'))
      at += line_at(paragraph, at).size();
    return trim(paragraph.substr(value, at - value));
  }
  return {};
}

std::vector<std::string_view> installed_paragraphs(std::string_view status) {
  std::vector<std::string_view> paragraphs = control_paragraphs(status);
  std::erase_if(paragraphs, [](std::string_view paragraph) {
    return !control_field(paragraph, "Status").ends_with(" installed");
  });
  return paragraphs;
}

}  // namespace cudaimg
