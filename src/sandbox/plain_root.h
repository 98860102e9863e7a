#pragma once

#include "archive/root.h"
#include "sandbox/sandbox.h"

namespace cudaimg {

/// A sandbox's root where nothing can be mounted. Its binds are moved or copied in, and what they
/// cover is set aside until this is destroyed.
class PlainRoot {
 public:
  explicit PlainRoot(const Sandbox& sandbox);
  PlainRoot(const PlainRoot&) = delete;
  PlainRoot& operator=(const PlainRoot&) = delete;
  ~PlainRoot() { restore(); }

  /// Without links in it.
  const fs::path& directory() const { return root_.directory(); }

 private:
  struct Place {
    std::string path;
    fs::path moved_from;
  };

  void furnish(const Sandbox& sandbox);
  void add(const Bind& bind);
  /// Frees `path`, and returns where it is on the host.
  fs::path vacate(const std::string& path);
  fs::path aside(size_t place) const { return spare_ / std::to_string(place); }
  void restore() noexcept;

  Root root_;
  TempPath spare_;
  std::vector<Place> places_;
};

}  // namespace cudaimg
