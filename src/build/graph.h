#pragma once

#include <future>

#include "archive/compressor.h"
#include "oci/image.h"
#include "store/cache.h"
#include "store/layer_record.h"

namespace cudaimg {

struct BuiltLayer {
  Layer layer;
  /// What later layers need to know about this one. It is kept wherever the layer is.
  Blob facts = Blob::of({});
  bool reused = false;

  std::string read_facts() const { return layer.source.read(facts); }
  /// An empty layer is left out of the image, and only its facts count.
  bool is_empty() const;
  LayerRecord record() const { return {layer.name, layer.blob, layer.diff_id, facts}; }
};

LayerRecords records_of(const std::map<Digest, BuiltLayer>& layers);

/// Where layers can be had without being made, and where finished ones go.
struct LayerExchange {
  virtual ~LayerExchange() = default;
  virtual std::optional<BuiltLayer> find(const Digest& key) = 0;
  /// Called once for each layer of the image, on its own thread, while others are being made.
  virtual void publish(const Layer& layer) = 0;
};

/// The layer that a record describes, with its blobs at `source`.
BuiltLayer recorded_layer(const LayerRecord& record, Compression compression, BlobSource source);

/// The layers of an image, each a pure function of its inputs.
///
/// Every layer is found or made on its own thread, so each waits only for what it needs. The
/// workspace's slots limit how many of them compute or transfer at once.
class LayerGraph {
 public:
  /// A layer's eventual result. A later layer's `make` may wait on it.
  struct Node {
    Digest key;
    std::shared_future<BuiltLayer> result;
  };

  explicit LayerGraph(Compression compression) : compression_(compression) {}

  Compression compression() const { return compression_; }

  /// `inputs` is everything that the layer's bytes depend on, the keys of other nodes included.
  Node add(const std::string& name, Strings inputs, std::function<BuiltLayer()> make);

  /// Takes each layer from the cache or the exchange, or else makes it, and returns the nodes in
  /// the order in which they were added. `inherited` layers are only published. The first failure
  /// cancels the rest, and is thrown.
  std::vector<Node> run(const Cache& cache, LayerExchange& exchange,
                        const std::vector<Layer>& inherited);

 private:
  struct Job {
    std::string name;
    Node node;
    std::function<BuiltLayer()> make;
    std::promise<BuiltLayer> promise;
  };

  BuiltLayer obtain(const Job& job, const Cache& cache, LayerExchange& exchange) const;

  Compression compression_;
  std::vector<Job> jobs_;
};

}  // namespace cudaimg
