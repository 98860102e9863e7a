#include "build/graph.h"

#include <fmt/core.h>

#include "base/progress.h"
#include "base/tasks.h"

namespace cudaimg {
namespace {

/// Raise this with any change to the program that changes a layer's bytes or facts.
constexpr const char* kLayerRevision = "layer 1";

std::string format_record(const BuiltLayer& built) {
  const auto words = [](const Blob& blob) {
    return fmt::format(" {} {}", blob.digest.str(), blob.size);
  };
  return built.layer.diff_id.str() + words(built.layer.blob) +
         (built.facts ? words(*built.facts) : "");
}

/// Nothing if the record or a blob that it names is missing or damaged.
std::optional<BuiltLayer> find_cached(const Digest& key, const Cache& cache) {
  const Strings words = split(cache.record(key).value_or(""), " ");
  if (words.size() != 3 && words.size() != 5) return std::nullopt;
  const auto blob_at = [&](size_t index) {
    Blob blob{Digest::parse(words[index]), parse_number(words[index + 1]).value_or(0)};
    cache.blobs().checked_path(blob);
    return blob;
  };
  try {
    return BuiltLayer{.layer = {.blob = blob_at(1),
                                .diff_id = Digest::parse(words[0]),
                                .name = {},
                                .stored_in = cache.blobs().directory()},
                      .facts = words.size() == 5 ? std::optional(blob_at(3)) : std::nullopt,
                      .reused = true};
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

LayerGraph::Node LayerGraph::add(const std::string& name, Strings inputs,
                                 std::function<BuiltLayer()> make) {
  inputs.insert(inputs.end(), {kLayerRevision, name});
  std::promise<BuiltLayer> promise;
  Node node{Digest::of_list(inputs), promise.get_future()};
  jobs_.push_back({name, node, std::move(make), std::move(promise)});
  return node;
}

BuiltLayer LayerGraph::build(const Job& job, const Cache& cache) {
  std::optional<BuiltLayer> built = find_cached(job.node.key, cache);
  if (!built) {
    built = with_context(fmt::format("cannot build the layer `{}`", job.name), job.make);
    write_file(cache.record_path(job.node.key), format_record(*built));
    progress("Built", fmt::format("{} ({})", job.name, human_size(built->layer.blob.size)));
  }
  built->layer.name = job.name;
  return *built;
}

std::vector<BuiltLayer> LayerGraph::run(const Cache& cache) {
  std::once_flag failed;
  std::exception_ptr failure;
  parallel_for(jobs_.size(), jobs_.size(), [&](size_t index) {
    Job& job = jobs_[index];
    try {
      job.promise.set_value(build(job, cache));
    } catch (...) {
      std::call_once(failed, [&] { failure = std::current_exception(); });
      cancel_work();
      job.promise.set_exception(std::current_exception());
    }
  });
  if (failure) std::rethrow_exception(failure);
  std::vector<BuiltLayer> layers;
  for (const Job& job : jobs_) layers.push_back(job.node.result.get());
  return layers;
}

}  // namespace cudaimg
