#pragma once

#include <set>

#include "registry/referrers.h"

namespace cudaimg {

/// Sends one image to one or more names. Threads can share it.
class Push {
 public:
  /// Contacts nothing yet. Throws InvalidInput for a name with a digest.
  Push(std::vector<ImageName> names, Workspace& workspace);

  const std::vector<std::shared_ptr<Repository>>& repositories() const { return repositories_; }

  /// Sends a layer ahead of its image. Every call must have returned before `upload`.
  void send_layer(const Layer& layer);

  /// Sends whatever of the image has not been sent, and its artifacts. It is then known only by its
  /// digest.
  void upload(const StoredImage& stored, const std::vector<Artifact>& artifacts);
  /// Moves the tags to images that have been uploaded.
  void tag(const ImageSet& stored);

 private:
  void in_each_repository(const std::function<void(Repository&)>& work) const;

  std::vector<ImageName> names_;
  Workspace& workspace_;
  std::vector<std::shared_ptr<Repository>> repositories_;
  std::mutex mutex_;
  std::set<Digest> sent_;
};

}  // namespace cudaimg
