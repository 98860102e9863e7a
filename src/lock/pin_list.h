#pragma once

#include "base/changes.h"
#include "base/text.h"

namespace cudaimg {

/// A line of format_pins.
struct ListedPin {
  std::string name;
  std::string version;
  std::string identity;  ///< A digest or a commit.

  bool operator==(const ListedPin&) const = default;
};

/// By "NAME (KIND)".
std::map<std::string, ListedPin> parse_pins(std::string_view text);

/// Between two results of format_pins.
Changes compare_pins(std::string_view before, std::string_view after);

}  // namespace cudaimg
