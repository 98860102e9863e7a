#include "build/registry_exchange.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/progress.h"
#include "registry/pull.h"

namespace cudaimg {
namespace {

/// The artifact's first part is the records, and the others are facts.
constexpr const char* kArtifactType = "application/vnd.cudaimg.layers.v1";

std::shared_ptr<Repository> among(const std::vector<std::shared_ptr<Repository>>& repositories,
                                  const ImageName& name) {
  const auto found = std::ranges::find_if(
      repositories, [&](const auto& other) { return other->name().place() == name.place(); });
  return found == repositories.end() ? nullptr : *found;
}

}  // namespace

RegistryExchange::RegistryExchange(LayerRecords locked, Push& push,
                                   std::vector<ImageName> cache_from, Compression compression,
                                   Workspace& workspace)
    : push_(push),
      compression_(compression),
      workspace_(workspace),
      has_other_repositories_(std::ranges::any_of(
          cache_from, [&](const ImageName& name) { return !among(push.repositories(), name); })),
      places_(std::async(std::launch::deferred,
                         [this, locked = std::move(locked), names = std::move(cache_from)] {
                           Places places{{locked}, push_.repositories()};
                           for (const ImageName& name : names) {
                             with_context(fmt::format("cannot use `{}` as a cache", name.str()),
                                          [&] { add_cache(name, places); });
                           }
                           return places;
                         })) {}

void RegistryExchange::add_cache(const ImageName& name, Places& places) const {
  const auto listed = among(places.repositories, name);
  const auto repository =
      listed ? listed : std::make_shared<Repository>(name, Repository::Access::pull, workspace_);
  const auto manifest = repository->get_manifest(name.version());
  const size_t known = places.records.size();
  for (const Digest& image : manifest ? image_digests(*manifest) : std::vector<Digest>()) {
    const std::vector<Blob> parts = find_attached(*repository, image, kArtifactType);
    if (!parts.empty() && repository->has(parts[0])) {
      places.records.push_back(
          parse_records(remote_blobs({repository}, workspace_).read(parts[0])));
    }
  }
  if (manifest && !listed) places.repositories.push_back(repository);
  // As on a pipeline's first run.
  if (places.records.size() == known)
    progress("Note", fmt::format("{} has no layers on record to reuse", name.str()));
}

std::optional<BuiltLayer> RegistryExchange::find(const Digest& key) {
  const Places& places = places_.get();
  for (const LayerRecords& records : places.records) {
    if (!records.contains(key)) continue;
    for (const auto& repository : places.repositories) {
      BuiltLayer built =
          recorded_layer(records.at(key), compression_, remote_blobs({repository}, workspace_));
      const bool present = workspace_.uploads().run(Slots::kUrgent, [&] {
        return (built.is_empty() || repository->has(built.layer.blob)) &&
               (built.facts.size == 0 || repository->has(built.facts));
      });
      if (present) return built;
    }
  }
  return std::nullopt;
}

void RegistryExchange::publish(const Layer& layer) {
  if (push_.repositories().empty()) return;
  Layer sent = layer;
  // A local layer may be in a cache's repository too, and can then be mounted from there.
  if (has_other_repositories_) {
    const auto& all = places_.get().repositories;
    for (size_t i = push_.repositories().size(); i < all.size() && sent.source.repository.empty();
         ++i) {
      if (all[i]->has(layer.blob)) sent.source.repository = all[i]->name().place();
    }
  }
  push_.send_layer(sent);
}

Artifact RegistryExchange::describe_layers(const std::map<Digest, BuiltLayer>& layers) const {
  const BlobDirectory& blobs = workspace_.cache().blobs();
  Artifact artifact{
      kArtifactType,
      {{"text/plain", blobs.add(format_records(records_of(layers))), BlobSource::in(blobs)}}};
  for (const auto& [key, built] : layers) {
    if (built.facts.size == 0 ||
        std::ranges::count(artifact.parts, built.facts, &Artifact::Part::blob) > 0)
      continue;
    artifact.parts.push_back({"application/octet-stream", built.facts, built.layer.source});
  }
  return artifact;
}

}  // namespace cudaimg
