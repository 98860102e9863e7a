#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace cudaimg {

/// How one named thing differs between two collections.
struct Change {
  std::string name;
  std::optional<std::string> before;
  std::optional<std::string> after;

  const char* verb() const {
    if (!before) return "added";
    return after ? "changed" : "removed";
  }
};
using Changes = std::vector<Change>;

/// In the order of the names. `describe(item, other)` gives an item's text. `other` is what it is
/// compared with, or the item itself if there is nothing.
template <typename Item, typename Describe, typename Equal = std::equal_to<>>
Changes changes_between(const std::map<std::string, Item>& before,
                        const std::map<std::string, Item>& after, const Describe& describe,
                        const Equal& equal = {}) {
  std::map<std::string, std::pair<const Item*, const Item*>> pairs;
  for (const auto& [name, item] : before) pairs[name].first = &item;
  for (const auto& [name, item] : after) pairs[name].second = &item;
  Changes changes;
  for (const auto& [name, pair] : pairs) {
    const auto [was, is] = pair;
    if (was != nullptr && is != nullptr && equal(*was, *is)) continue;
    Change& change = changes.emplace_back(Change{name, {}, {}});
    if (was != nullptr) change.before = describe(*was, is != nullptr ? *is : *was);
    if (is != nullptr) change.after = describe(*is, was != nullptr ? *was : *is);
  }
  return changes;
}

}  // namespace cudaimg
