#pragma once

#include "archive/reader.h"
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

  struct ExtractOptions {
    /// Otherwise the files belong to the current user, who can read them all.
    bool set_owners = false;
    /// As dpkg does: a directory entry leaves a link of the same name alone.
    bool keep_directory_links = false;
    /// Sees each entry that is extracted, under its resolved path.
    std::function<void(const Entry&)> on_entry = {};
  };

  /// Extracts a tar archive as an image layer: entries replace what is there, and whiteouts
  /// delete. Devices are skipped.
  void extract(ArchiveReader& tar, const ExtractOptions& options) const;

 private:
  fs::path directory_;
};

}  // namespace cudaimg
