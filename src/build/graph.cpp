#include "build/graph.h"

#include <fmt/core.h>

#include "archive/tar.h"
#include "base/progress.h"
#include "base/tasks.h"
#include "oci/layer_writer.h"

namespace cudaimg {
namespace {

/// Raise this with any change to the program that changes a layer's bytes or facts.
constexpr const char* kLayerRevision = "layer 2";

}  // namespace

bool BuiltLayer::is_empty() const {
  return layer.diff_id == Digest::of(tar_end());
}

LayerRecords records_of(const std::map<Digest, BuiltLayer>& layers) {
  LayerRecords records;
  for (const auto& [key, built] : layers) records.emplace(key, built.record());
  return records;
}

BuiltLayer recorded_layer(const LayerRecord& record, Compression compression, BlobSource source) {
  return {{record.blob, record.diff_id, record.name, layer_type(compression), std::move(source)},
          record.facts,
          true};
}

LayerGraph::Node LayerGraph::add(const std::string& name, Strings inputs,
                                 std::function<BuiltLayer()> make) {
  inputs.insert(inputs.end(), {kLayerRevision, layer_type(compression_), name});
  std::promise<BuiltLayer> promise;
  Node node{Digest::of_list(inputs), promise.get_future()};
  jobs_.push_back({name, node, std::move(make), std::move(promise)});
  return node;
}

BuiltLayer LayerGraph::obtain(const Job& job, const Cache& cache, LayerExchange& exchange) const {
  const Digest& key = job.node.key;
  const BlobDirectory& blobs = cache.blobs();
  for (const auto& [recorded_key, record] : parse_records(cache.record(key).value_or(""))) {
    if (blobs.has(record.blob) && (record.facts.size == 0 || blobs.has(record.facts))) {
      return recorded_layer(record, compression_, BlobSource::in(blobs));
    }
  }
  if (auto found = exchange.find(key)) return *found;
  BuiltLayer built = with_context(fmt::format("cannot build the layer `{}`", job.name), job.make);
  built.layer.name = job.name;
  write_file(cache.record_path(key), format_records({{key, built.record()}}));
  if (!built.is_empty())
    progress("Built", fmt::format("{} ({})", job.name, human_size(built.layer.blob.size)));
  return built;
}

std::vector<LayerGraph::Node> LayerGraph::run(const Cache& cache, LayerExchange& exchange,
                                              const std::vector<Layer>& inherited) {
  std::once_flag failed;
  std::exception_ptr failure;
  const auto attempt = [&](const auto& work) {
    try {
      work();
      return true;
    } catch (...) {
      std::call_once(failed, [&] { failure = std::current_exception(); });
      cancel_work();
      return false;
    }
  };
  const size_t count = jobs_.size() + inherited.size();
  parallel_for(count, count, [&](size_t index) {
    if (index >= jobs_.size()) {
      attempt([&] { exchange.publish(inherited[index - jobs_.size()]); });
      return;
    }
    Job& job = jobs_[index];
    if (!attempt([&] { job.promise.set_value(obtain(job, cache, exchange)); })) {
      job.promise.set_exception(std::make_exception_ptr(Error("a layer that it needs has failed")));
    } else if (const BuiltLayer& built = job.node.result.get(); !built.is_empty()) {
      attempt([&] { exchange.publish(built.layer); });
    }
  });
  if (failure) std::rethrow_exception(failure);
  std::vector<Node> nodes;
  for (const Job& job : jobs_) nodes.push_back(job.node);
  return nodes;
}

}  // namespace cudaimg
