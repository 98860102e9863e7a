#include "archive/file_tree.h"

namespace cudaimg {
namespace {

std::string child_of(const std::string& directory, std::string_view name) {
  return directory + (directory.empty() ? "" : "/") + std::string(name);
}

}  // namespace

void FileTree::erase_below(const std::string& directory) {
  // '0' is the character after '/'.
  entries_.erase(entries_.lower_bound(child_of(directory, "")),
                 directory.empty() ? entries_.end() : entries_.lower_bound(directory + "0"));
}

void FileTree::add_layer(std::span<const Entry> entries) {
  for (const Entry& entry : entries) {
    const std::string name = name_of(entry.path);
    if (!name.starts_with(kWhiteout) || name == kWhiteout) continue;
    std::string path = resolve(parent_of(entry.path));
    if (name != kOpaque) {
      path = child_of(path, name.substr(kWhiteout.size()));
      entries_.erase(path);
    }
    erase_below(path);
  }
  for (const Entry& entry : entries) {
    if (!entry.path.empty() && !name_of(entry.path).starts_with(kWhiteout)) add(entry);
  }
}

const Entry& FileTree::add(Entry entry) {
  std::string parent = parent_of(entry.path);
  // Most parents are directories under their own names.
  if (const auto known = entries_.find(parent);
      !parent.empty() && (known == entries_.end() || known->second.type != EntryType::directory)) {
    parent = resolve(parent);
    if (!is_directory(parent)) add({.path = parent, .type = EntryType::directory, .mode = 0755});
    entry.path = child_of(parent, name_of(entry.path));
  }
  const auto [place, is_new] = entries_.try_emplace(entry.path);
  if (!is_new && entry.type != EntryType::directory) erase_below(entry.path);
  return place->second = std::move(entry);
}

std::string FileTree::resolve(std::string_view path) const {
  return follow_links(path, [&](const std::string& place) {
    const auto found = entries_.find(place);
    return found != entries_.end() && found->second.type == EntryType::symlink
               ? found->second.target
               : "";
  });
}

const Entry* FileTree::find(std::string_view path) const {
  const auto found = entries_.find(resolve(path));
  return found == entries_.end() ? nullptr : &found->second;
}

bool FileTree::is_directory(std::string_view path) const {
  const Entry* entry = find(path);
  return entry == nullptr ? resolve(path).empty() : entry->type == EntryType::directory;
}

}  // namespace cudaimg
