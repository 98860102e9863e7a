#pragma once

#include "build/graph.h"
#include "registry/push.h"

namespace cudaimg {

/// Finds recorded layers in registries, and uploads new ones as they are finished.
class RegistryExchange final : public LayerExchange {
 public:
  /// `locked` is the lock's records. Each image of `cache_from` adds its own, and its repository,
  /// once a layer is looked for.
  RegistryExchange(LayerRecords locked, Push& push, std::vector<ImageName> cache_from,
                   Compression compression, Workspace& workspace);

  std::optional<BuiltLayer> find(const Digest& key) override;
  void publish(const Layer& layer) override;

  /// The records and facts of an image's layers, to attach to it. With them, a later build can use
  /// the layers without downloading them.
  Artifact describe_layers(const std::map<Digest, BuiltLayer>& layers) const;

 private:
  /// The repositories that are pushed to come first.
  struct Places {
    std::vector<LayerRecords> records;
    std::vector<std::shared_ptr<Repository>> repositories;
  };
  void add_cache(const ImageName& name, Places& places) const;

  Push& push_;
  Compression compression_;
  Workspace& workspace_;
  bool has_other_repositories_;
  std::shared_future<Places> places_;
};

}  // namespace cudaimg
