#include "base/version.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace cudaimg {

std::optional<Version> Version::parse(std::string_view text) {
  if (match(text, R"(\d{1,9}(\.\d{1,9})*)").empty()) return std::nullopt;
  Version version;
  for (const std::string& field : split(text, ".")) version.fields_.push_back(std::stoi(field));
  return version;
}

Version Version::leading(std::string_view text) {
  std::string_view numbers = text.substr(0, text.find_first_not_of("0123456789."));
  if (numbers.ends_with('.')) numbers.remove_suffix(1);
  const auto version = parse(numbers);
  if (!version) throw Error(fmt::format("`{}` is not a version", text));
  return *version;
}

Version Version::first(size_t count) const {
  Version shorter = *this;
  shorter.fields_.resize(std::min(count, size()));
  return shorter;
}

std::string Version::str() const {
  return fmt::to_string(fmt::join(fields_, "."));
}

std::strong_ordering Version::operator<=>(const Version& other) const {
  for (size_t i = 0; i < std::max(size(), other.size()); ++i) {
    if (field(i) != other.field(i)) return field(i) <=> other.field(i);
  }
  return std::strong_ordering::equal;
}

}  // namespace cudaimg
