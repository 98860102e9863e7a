#pragma once

#include "base/changes.h"
#include "lock/lock.h"
#include "oci/image.h"
#include "store/workspace.h"

namespace cudaimg {

/// What a lock or an image says about one image.
struct DiffSide {
  std::string variant;  ///< Empty if it has none, or that is not known.
  Platform platform;
  /// As format_pins writes them. Other builders' images have none.
  std::optional<std::string> pins;
  /// An image's layers, or those that the lock's last build made.
  std::vector<Layer> layers;
  /// Only an image has these, and only its layers can be read.
  std::optional<std::map<std::string, std::string>> settings;

  static DiffSide of(const std::string& label, const Lock& lock);
  static DiffSide of(const StoredImage& stored);
};

struct Difference {
  std::string label;  ///< The variant or platform, where there are several.
  Changes packages = {};
  Changes settings = {};
  Changes layers = {};
  Changes files = {};
  /// What a host that has the first image downloads to get the second, and the second's whole
  /// size. Unknown where a lock has not been built since it changed.
  std::optional<uint64_t> pull_bytes = {};
  uint64_t image_bytes = 0;

  bool empty() const { return packages.empty() && settings.empty() && layers.empty(); }
};

/// Compares each image with its counterpart: that of the same platform and variant, where one
/// without a variant stands for any. Two lone images are always compared. With `files`, reads the
/// layers that differ.
std::vector<Difference> compare(const std::vector<DiffSide>& before,
                                const std::vector<DiffSide>& after, bool files,
                                Workspace& workspace);

}  // namespace cudaimg
