#include "spec/overlay.h"

#include <algorithm>
#include <set>

namespace cudaimg {
namespace {

/// The key that a short form stands for.
const std::map<std::string, std::string> kShortForms = {{"cuda", "version"}, {"pip", "packages"}};

const std::set<std::string> kGrowing = {
    "allow",   "conda",     "exclude",  "files",    "find_links", "imports",      "indexes",
    "kernels", "libraries", "override", "packages", "pip",        "repositories", "run"};

Value merged(const Value::Member& old, const Value::Member& added) {
  if (kShortForms.contains(old.name) && (old.value.is_map() || added.value.is_map())) {
    const auto long_form = [](const Value::Member& member) {
      return member.value.is_map() ? member.value
                                   : member.value.with_members(
                                         {{kShortForms.at(member.name), member.key, member.value}});
    };
    return overlaid(long_form(old), long_form(added));
  }
  if (!kGrowing.contains(old.name)) {
    return old.value.is_map() && added.value.is_map() ? overlaid(old.value, added.value)
                                                      : added.value;
  }
  std::vector<Value> items;
  for (const Value& side : {old.value, added.value}) {
    for (const Value& item : side.items()) items.push_back(item);
  }
  return old.value.with_items(items);
}

}  // namespace

Value overlaid(const Value& document, const Value& changes) {
  const std::vector<Value::Member> old = document.members();
  const std::vector<Value::Member> added = changes.members();
  std::vector<Value::Member> members;
  for (const Value::Member& member : old) {
    const auto change = std::ranges::find(added, member.name, &Value::Member::name);
    members.push_back(
        {member.name, member.key, change == added.end() ? member.value : merged(member, *change)});
  }
  for (const Value::Member& member : added) {
    if (std::ranges::count(old, member.name, &Value::Member::name) == 0) members.push_back(member);
  }
  return document.with_members(members);
}

}  // namespace cudaimg
