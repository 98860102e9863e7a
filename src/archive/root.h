#pragma once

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
  bool has(std::string_view path) const { return fs::exists(locate(path)); }

 private:
  fs::path directory_;
};

}  // namespace cudaimg
