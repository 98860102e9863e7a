#include "lock/pin_list.h"

#include <fmt/core.h>

namespace cudaimg {

std::map<std::string, ListedPin> parse_pins(std::string_view text) {
  std::map<std::string, ListedPin> pins;
  for (const std::string& line : split(text, "\n")) {
    if (const Strings words = split(line, " "); words.size() >= 4)
      pins[fmt::format("{} ({})", words[1], words[0])] = {words[1], words[2], words.back()};
  }
  return pins;
}

Changes compare_pins(std::string_view before, std::string_view after) {
  const auto describe = [](const ListedPin& pin, const ListedPin& other) {
    if (pin.version != other.version || pin.identity == other.identity) return pin.version;
    return fmt::format("{} ({:.12})", pin.version, replace_all(pin.identity, "sha256:", ""));
  };
  return changes_between(parse_pins(before), parse_pins(after), describe);
}

}  // namespace cudaimg
