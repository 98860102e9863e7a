#pragma once

#include <map>

#include "archive/entry.h"

namespace cudaimg {

/// Small files and links that cudaimg writes itself, by their path in the image.
class GeneratedFiles {
 public:
  struct Item {
    Entry entry;
    std::string content;
  };

  /// The first item for a path stays.
  void file(const std::string& path, std::string content, uint32_t mode = 0644) {
    const Entry entry{.path = path, .mode = mode, .size = content.size()};
    items_.try_emplace(path, Item{entry, std::move(content)});
  }
  void link(const std::string& path, const std::string& target) {
    add({.path = path, .type = EntryType::symlink, .mode = 0777, .target = target});
  }
  void directory(const std::string& path, Owner owner = {}) {
    add({.path = path, .type = EntryType::directory, .mode = 0755, .owner = owner});
  }

  const std::map<std::string, Item>& items() const { return items_; }

 private:
  void add(const Entry& entry) { items_.try_emplace(entry.path, Item{entry, {}}); }

  std::map<std::string, Item> items_;
};

}  // namespace cudaimg
