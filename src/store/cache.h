#pragma once

#include <array>
#include <mutex>
#include <optional>
#include <set>

#include "store/blobs.h"

namespace cudaimg {

/// What cudaimg keeps between runs. Everything in it can be made again, and processes can share it.
class Cache {
 public:
  /// Each format has its own subdirectory, so releases of cudaimg can share a cache.
  static constexpr int kFormat = 1;
  static constexpr const char* kScratch = "scratch";
  static constexpr std::array kParts = {"blobs", "trees", "records", "logs", kScratch};

  explicit Cache(const fs::path& directory);

  /// $CUDAIMG_CACHE_DIR, else `cudaimg` under $XDG_CACHE_HOME or ~/.cache.
  static fs::path default_directory();

  fs::path directory() const { return directory_.parent_path(); }

  fs::path part(const char* name) const { return directory_ / name; }

  /// Downloads and layers.
  const BlobDirectory& blobs() const { return blobs_; }

  /// Small results, named by a hash of all that they were made from. A damaged one is not found.
  std::optional<std::string> record(const Digest& key) const;
  void add_record(const Digest& key, Bytes content) const;
  void remove_record(const Digest& key) const { fs::remove(records_ / key.hex()); }
  /// While `work` runs, earlier results are not found and new ones are not kept. No other thread
  /// may be using the cache.
  void without_records(const std::function<void()>& work);

  /// Where a failed step's output is kept.
  fs::path log_path(const Digest& key) const {
    return directory_ / "logs" / (key.hex().substr(0, 12) + ".log");
  }

  /// Hashes a file of the user's, unless it is untouched since the last time.
  Blob identify(const fs::path& file) const;

  /// Nothing if it is missing, or any of its files has been changed or lost.
  std::optional<fs::path> find_tree(const Digest& key) const;
  /// The directory named by `key`, which `fill` makes if it is not there yet.
  fs::path tree(const Digest& key, const std::function<void(const fs::path&)>& fill) const;

  /// An empty directory that only this user can reach.
  TempPath scratch() const;

 private:
  void mark_as_in_use();

  fs::path directory_;
  BlobDirectory blobs_;
  fs::path records_ = part("records");
  TempPath marker_{part(kScratch)};
  File marker_lock_;
  mutable std::mutex mutex_;
  mutable std::set<Digest> sound_trees_;
};

}  // namespace cudaimg
