#pragma once

#include <map>
#include <span>

#include "archive/entry.h"

namespace cudaimg {

/// The paths of a root file system, known from its layers' entries alone.
class FileTree {
 public:
  /// Applies a layer: its whiteouts delete, and its entries replace what is there.
  void add_layer(std::span<const Entry> entries);
  /// Adds one entry under its parent's resolved path, which the result has. Missing parents are
  /// made.
  const Entry& add(Entry entry);

  /// `path` with every link followed, relative to the root. It need not exist.
  std::string resolve(std::string_view path) const;
  /// What `path` leads to; null if nothing.
  const Entry* find(std::string_view path) const;
  bool is_directory(std::string_view path) const;
  const std::map<std::string, Entry>& entries() const { return entries_; }

 private:
  void erase_below(const std::string& directory);

  std::map<std::string, Entry> entries_;
};

}  // namespace cudaimg
