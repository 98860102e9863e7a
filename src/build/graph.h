#pragma once

#include <future>

#include "archive/compressor.h"
#include "build/recipe.h"
#include "contents/contents.h"
#include "oci/image.h"
#include "store/cache.h"
#include "store/layer_record.h"

namespace cudaimg {

struct BuiltLayer {
  Layer layer;
  /// What later layers need to know about this one, which is its contents unless it is empty. It is
  /// kept wherever the layer is.
  Blob facts = layer.contents;
  bool reused = false;

  fs::path facts_file() const { return layer.source.file(facts); }
  std::string read_facts() const { return layer.source.read(facts); }
  /// An empty layer is left out of the image, and only its facts count.
  bool is_empty() const;
  LayerRecord record() const { return {layer.name, layer.blob, layer.diff_id, facts}; }
};

/// Part of every key.
std::string layer_revision();

LayerRecords records_of(const std::map<Digest, BuiltLayer>& layers);

/// Where layers can be had without being made, and where finished ones go.
struct LayerExchange {
  virtual ~LayerExchange() = default;
  virtual std::optional<BuiltLayer> find(const Digest& key) = 0;
  /// Called for each layer of the image, from several threads, while others are being made.
  virtual void publish(const Layer& layer) = 0;
};

/// Nothing unless the cache has the layer and its facts.
std::optional<LayerRecord> cached_record(const Digest& key, const Cache& cache);

/// The layer that a record describes, with its blobs at `source`.
BuiltLayer recorded_layer(const LayerRecord& record, Compression compression, BlobSource source);

/// The layers of one or more images, each a pure function of its inputs.
///
/// A layer is found or made when it is first asked for, on the asking thread, so each waits only
/// for what it needs. The workspace's slots limit how many of them compute or transfer at once.
class LayerGraph {
 public:
  /// A layer's eventual result. A later layer's `make` may wait on it.
  struct Node {
    Digest key;
    std::shared_future<BuiltLayer> result;
  };
  using Nodes = std::vector<Node>;
  enum class Role {
    image,
    /// Obtained and recorded like those, but only its facts count.
    facts,
    /// Made only if another layer's `make` asks for it.
    tool,
  };

  LayerGraph(Compression compression, const Cache& cache)
      : compression_(compression), cache_(cache) {}
  LayerGraph(const LayerGraph&) = delete;
  LayerGraph& operator=(const LayerGraph&) = delete;

  Compression compression() const { return compression_; }
  /// `inputs` is everything that the layer's bytes depend on, the keys of other nodes included.
  /// Equal names and inputs give one node.
  Node add(const std::string& name, Strings inputs, std::function<BuiltLayer()> make,
           Role role = Role::image);
  /// A tool whose result is one blob, as its facts.
  Node add_blob(const std::string& name, Strings inputs, std::function<Blob()> make);

  /// In the order in which the nodes were added.
  const std::vector<Recipe>& recipes() const { return recipes_; }

  /// The nodes that are added from here on make up one image. Those that are new to the graph are
  /// looked for in `exchange`, and all are published to it.
  void begin_image(LayerExchange& exchange) { exchange_ = &exchange; }
  /// Returns the image's nodes, in the order in which they were added. `inherited` layers are only
  /// published.
  Nodes end_image(const std::vector<Layer>& inherited);

  /// Takes each of the images' layers from the cache or an exchange, or else makes it. The first
  /// failure cancels the rest, and is thrown.
  void run();

 private:
  /// A layer, and the exchanges of the images that have it.
  struct Delivery {
    Node node;
    std::vector<LayerExchange*> exchanges = {};
  };

  BuiltLayer obtain(const Recipe& recipe, const std::function<BuiltLayer()>& make,
                    LayerExchange* exchange) const;
  void deliver(const Node& node);
  Node add_recipe(const Recipe& recipe, std::function<BuiltLayer()> make);
  /// Call while an exception is being handled.
  void note_failure();

  Compression compression_;
  const Cache& cache_;
  LayerExchange* exchange_ = nullptr;  ///< That of the image whose nodes are being added.
  std::map<Digest, Node> nodes_;
  std::vector<Recipe> recipes_;
  Nodes image_;
  std::vector<Delivery> deliveries_;
  std::once_flag failed_;
  std::exception_ptr failure_;
};

/// The nodes' layers that are not empty, obtained in parallel.
std::vector<Layer> layers_of(const LayerGraph::Nodes& nodes);
Strings keys_of(const LayerGraph::Nodes& nodes);
/// Their facts, which must be LayerContents, obtained in parallel.
std::vector<LayerContents> contents_of(
    const LayerGraph::Nodes& nodes,
    const std::function<LayerContents(Bytes)>& parse = LayerContents::parse);
/// A layer's name, with the start of a user's text as one short line of ASCII.
std::string layer_name(std::string_view kind, std::string_view text);
/// A result that is only facts.
BuiltLayer facts_only(const Blob& facts, const Cache& cache);

}  // namespace cudaimg
