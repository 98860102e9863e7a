#pragma once

#include <future>

#include "oci/image.h"
#include "store/cache.h"

namespace cudaimg {

struct BuiltLayer {
  Layer layer;
  /// What later layers need to know about this one. It is kept in the cache beside the layer.
  std::optional<Blob> facts = std::nullopt;
  bool reused = false;
};

/// The layers of an image, each a pure function of its inputs.
///
/// Every layer that the cache lacks is made on its own thread, so each waits only for what it
/// needs. The workspace's slots limit how many of them compute or download at once.
class LayerGraph {
 public:
  /// A layer's eventual result. A later layer's `make` may wait on it.
  struct Node {
    Digest key;
    std::shared_future<BuiltLayer> result;
  };

  /// `inputs` is everything that the layer's bytes depend on, the keys of other nodes included.
  Node add(const std::string& name, Strings inputs, std::function<BuiltLayer()> make);

  /// Makes the layers, and returns them in the order in which they were added. The first failure
  /// cancels the rest, and is thrown.
  std::vector<BuiltLayer> run(const Cache& cache);

 private:
  struct Job {
    std::string name;
    Node node;
    std::function<BuiltLayer()> make;
    std::promise<BuiltLayer> promise;
  };

  static BuiltLayer build(const Job& job, const Cache& cache);

  std::vector<Job> jobs_;
};

}  // namespace cudaimg
