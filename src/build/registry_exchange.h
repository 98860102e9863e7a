#pragma once

#include "build/graph.h"
#include "registry/push.h"

namespace cudaimg {

/// Finds recorded layers in registries, and uploads new ones as they are finished.
class RegistryExchange final : public LayerExchange {
 public:
  /// `locked` is the lock's records. Each image of `cache_from` adds its own, and its repository.
  RegistryExchange(LayerRecords locked, Push& push, const std::vector<ImageName>& cache_from,
                   Compression compression, Workspace& workspace);

  std::optional<BuiltLayer> find(const Digest& key) override;
  void publish(const Layer& layer) override;

  /// The records and facts of an image's layers, to attach to it. With them, a later build can use
  /// the layers without downloading them.
  Artifact describe_layers(const std::map<Digest, BuiltLayer>& layers) const;

 private:
  void add_cache(const ImageName& name);

  Push& push_;
  Compression compression_;
  Workspace& workspace_;
  std::vector<LayerRecords> records_;
  std::vector<std::shared_ptr<Repository>> repositories_;
};

}  // namespace cudaimg
