#include "build/graph.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "archive/tar.h"
#include "base/activity.h"
#include "base/progress.h"
#include "base/tasks.h"
#include "oci/layer_writer.h"
#include "store/pieced_blob.h"

namespace cudaimg {

std::string layer_revision() {
  // Raise this with any change to the program that changes a layer's bytes or facts.
  return fmt::format("layer 5, contents {}", LayerContents::kRevision);
}

bool BuiltLayer::is_empty() const {
  return layer.diff_id == Digest::of(tar_end());
}

LayerRecords records_of(const std::map<Digest, BuiltLayer>& layers) {
  LayerRecords records;
  for (const auto& [key, built] : layers) records.emplace(key, built.record());
  return records;
}

std::optional<LayerRecord> cached_record(const Digest& key, const Cache& cache) {
  const BlobDirectory& blobs = cache.blobs();
  for (const auto& [recorded_key, record] : parse_records(cache.record(key).value_or(""))) {
    if ((blobs.has(record.blob) || PiecedBlob::find(cache, record.blob)) &&
        (record.facts.size == 0 || blobs.has(record.facts)))
      return record;
  }
  return std::nullopt;
}

BuiltLayer recorded_layer(const LayerRecord& record, Compression compression, BlobSource source) {
  return {{record.blob, record.diff_id, record.name, layer_type(compression), std::move(source)},
          record.facts,
          true};
}

LayerGraph::Node LayerGraph::add(const std::string& name, Strings inputs,
                                 std::function<BuiltLayer()> make, Role role) {
  inputs.insert(inputs.end(), {layer_revision(), layer_type(compression_), name});
  Node node =
      add_recipe({name, Digest::of_list(inputs), inputs, role == Role::image}, std::move(make));
  if (role != Role::tool) image_.push_back(node);
  return node;
}

LayerGraph::Node LayerGraph::add_blob(const std::string& name, Strings inputs,
                                      std::function<Blob()> make) {
  inputs.insert(inputs.end(), {layer_revision(), name});
  return add_recipe({name, Digest::of_list(inputs), inputs},
                    [this, make = std::move(make)] { return facts_only(make(), cache_); });
}

LayerGraph::Node LayerGraph::add_recipe(const Recipe& recipe, std::function<BuiltLayer()> make) {
  const Digest& key = recipe.key;
  if (const auto known = nodes_.find(key); known != nodes_.end()) {
    std::ranges::find(recipes_, key, &Recipe::key)->is_layer |= recipe.is_layer;
    return known->second;
  }
  recipes_.push_back(recipe);
  auto result = std::async(std::launch::deferred,
                           [this, recipe, make = std::move(make), exchange = exchange_] {
                             try {
                               return obtain(recipe, make, exchange);
                             } catch (...) {
                               note_failure();
                               // Whoever waits for this learns the first cause, and not that the
                               // rest was cancelled.
                               std::rethrow_exception(failure_);
                             }
                           });
  return nodes_.try_emplace(key, Node{key, std::move(result)}).first->second;
}

void LayerGraph::note_failure() {
  std::call_once(failed_, [&] { failure_ = std::current_exception(); });
  cancel_work();
}

BuiltLayer LayerGraph::obtain(const Recipe& recipe, const std::function<BuiltLayer()>& make,
                              LayerExchange* exchange) const {
  const auto& [name, key, inputs, is_layer] = recipe;
  const ActivityGroup group(name);
  if (const auto record = cached_record(key, cache_)) {
    verbose_progress("Cached", name);
    return recorded_layer(*record, compression_, BlobSource::in(cache_));
  }
  if (auto found = exchange == nullptr ? std::nullopt : exchange->find(key)) {
    verbose_progress("Found", fmt::format("{} in {}", name, found->layer.source.repository));
    return *found;
  }
  BuiltLayer built = with_context(fmt::format("cannot build the layer `{}`", name), make);
  built.layer.name = name;
  if (is_layer) recipe.remember(cache_);
  cache_.add_record(key, format_records({{key, built.record()}}));
  if (!built.is_empty())
    progress("Built", fmt::format("{} ({})", name, human_size(built.layer.blob.size)));
  return built;
}

void LayerGraph::deliver(const Node& node) {
  auto known = std::ranges::find_if(
      deliveries_, [&](const Delivery& delivery) { return delivery.node.key == node.key; });
  if (known == deliveries_.end()) known = deliveries_.insert(known, {node});
  known->exchanges.push_back(exchange_);
}

LayerGraph::Nodes LayerGraph::end_image(const std::vector<Layer>& inherited) {
  for (const Node& node : image_) deliver(node);
  for (const Layer& layer : inherited) {
    deliver({layer.blob.digest,
             std::async(std::launch::deferred, [layer] { return BuiltLayer{layer}; })});
  }
  return std::exchange(image_, {});
}

void LayerGraph::run() {
  // Enough for every layer of a few images. A large matrix has thousands.
  constexpr size_t kMostThreads = 256;
  Activity building("Building", "layers", Activity::Unit::layers);
  building.expect(deliveries_.size());
  parallel_for(deliveries_.size(), kMostThreads, [&](size_t index) {
    try {
      const BuiltLayer& built = deliveries_[index].node.result.get();
      // In turn, so that a registry has the layer by the time the second asks.
      for (LayerExchange* exchange : deliveries_[index].exchanges) {
        if (!built.is_empty()) exchange->publish(built.layer);
      }
      building.advance(1);
    } catch (...) {
      note_failure();
    }
  });
  if (failure_) std::rethrow_exception(failure_);
}

std::vector<Layer> layers_of(const LayerGraph::Nodes& nodes) {
  parallel_for(nodes.size(), nodes.size(), [&](size_t i) { nodes[i].result.wait(); });
  std::vector<Layer> layers;
  for (const LayerGraph::Node& node : nodes) {
    if (const BuiltLayer& built = node.result.get(); !built.is_empty())
      layers.push_back(built.layer);
  }
  return layers;
}

std::vector<LayerContents> contents_of(const LayerGraph::Nodes& nodes,
                                       const std::function<LayerContents(Bytes)>& parse) {
  std::vector<LayerContents> contents(nodes.size());
  parallel_for(nodes.size(), nodes.size(), [&](size_t i) {
    if (const std::string facts = nodes[i].result.get().read_facts(); !facts.empty())
      contents[i] = parse(facts);
  });
  return contents;
}

Strings keys_of(const LayerGraph::Nodes& nodes) {
  Strings keys;
  for (const LayerGraph::Node& node : nodes) keys.push_back(node.key.str());
  return keys;
}

std::string layer_name(std::string_view kind, std::string_view text) {
  constexpr size_t kLongest = 48;
  std::string line = without_credentials(join(split(text, " \t\r\n"), " "));
  std::ranges::replace_if(
      line, [](char c) { return c < ' ' || c > '~'; }, '?');
  if (line.size() > kLongest) line = line.substr(0, kLongest - 3) + "...";
  return fmt::format("{} {}", kind, line);
}

BuiltLayer facts_only(const Blob& facts, const Cache& cache) {
  return {LayerWriter(cache.blobs(), Compression::gzip, 1).finish(), facts};
}

}  // namespace cudaimg
