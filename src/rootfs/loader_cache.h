#pragma once

#include <optional>
#include <vector>

#include "base/bytes.h"
#include "base/platform.h"

namespace cudaimg {

/// glibc's /etc/ld.so.cache. Editing it directly registers libraries that are not on disk, which
/// ldconfig cannot do.
class LoaderCache {
 public:
  static constexpr const char* kPath = "etc/ld.so.cache";

  /// Empty input gives an empty cache.
  LoaderCache(Bytes bytes, Platform platform);

  /// The path of the platform's library with this name.
  std::optional<std::string> find(std::string_view name) const;
  /// Registers such a library under its file name, ahead of any other of that name.
  void add(const std::string& path);

  std::string serialize() const;

 private:
  struct Library {
    uint32_t flags;
    std::string name;
    std::string path;
  };
  uint32_t flags_;
  std::vector<Library> libraries_;
};

}  // namespace cudaimg
