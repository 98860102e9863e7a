#pragma once

#include "archive/entry.h"
#include "base/file.h"

namespace cudaimg {

/// A directory that holds a root file system. Links in it are followed as they would be from
/// inside, so no path leads to the host's files.
class Root {
 public:
  explicit Root(fs::path directory) : directory_(std::move(directory)) {}

  const fs::path& directory() const { return directory_; }

  /// `path` with every link followed, relative to the root. It need not exist.
  std::string resolve(std::string_view path) const;
  /// Where `path` is on the host.
  fs::path locate(std::string_view path) const { return directory_ / resolve(path); }
  /// The same, for a link itself and not what it leads to.
  fs::path place_of(std::string_view path) const { return locate(parent_of(path)) / name_of(path); }
  bool has(std::string_view path) const { return fs::exists(locate(path)); }

 private:
  fs::path directory_;
};

}  // namespace cudaimg
