#pragma once

#include <optional>

#include "store/blobs.h"

namespace cudaimg {

/// What cudaimg keeps between runs. Everything in it can be made again, and processes can share it.
class Cache {
 public:
  explicit Cache(const fs::path& directory);

  /// $CUDAIMG_CACHE_DIR, else `cudaimg` under $XDG_CACHE_HOME or ~/.cache.
  static fs::path default_directory();

  fs::path directory() const { return directory_.parent_path(); }

  /// Downloads and layers.
  const BlobDirectory& blobs() const { return blobs_; }

  /// Small results, named by a hash of all that they were made from.
  fs::path record_path(const Digest& key) const { return directory_ / "records" / key.hex(); }
  std::optional<std::string> record(const Digest& key) const;

  /// Where a failed step's output is kept.
  fs::path log_path(const Digest& key) const {
    return directory_ / "logs" / (key.hex().substr(0, 12) + ".log");
  }

  /// Hashes a file of the user's, unless it is untouched since the last time.
  Blob identify(const fs::path& file) const;

  fs::path tree_path(const Digest& key) const { return directory_ / "trees" / key.hex(); }
  /// The directory named by `key`, which `fill` makes if it is not there yet.
  fs::path tree(const Digest& key, const std::function<void(const fs::path&)>& fill) const;

  /// An empty directory that only this user can reach.
  TempPath scratch() const;

 private:
  fs::path directory_;
  BlobDirectory blobs_;
};

}  // namespace cudaimg
