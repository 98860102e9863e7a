#include "registry/push.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/activity.h"
#include "base/progress.h"

namespace cudaimg {

Push::Push(std::vector<ImageName> names, Workspace& workspace)
    : names_(std::move(names)), workspace_(workspace) {
  for (const ImageName& name : names_) {
    if (name.digest) {
      throw InvalidInput(fmt::format("cannot push to `{}`", name.str()),
                         "name a tag, not a digest");
    }
    if (std::ranges::none_of(repositories_,
                             [&](auto& known) { return known->name().place() == name.place(); })) {
      repositories_.push_back(
          std::make_shared<Repository>(name, Repository::Access::push, workspace));
    }
  }
}

void Push::in_each_repository(const std::function<void(Repository&)>& work) const {
  for (const auto& repository : repositories_) {
    with_context(fmt::format("cannot push to `{}`", repository->name().place()),
                 [&] { work(*repository); });
  }
}

void Push::send_layer(const Layer& layer) {
  std::unique_lock lock(mutex_);
  if (!sent_.insert(layer.blob.digest).second) return;
  lock.unlock();
  const ActivityGroup group(layer.title());
  in_each_repository([&](Repository& repository) { repository.put(layer.blob, layer.source); });
}

void Push::upload(const StoredImage& stored, const std::vector<Artifact>& artifacts) {
  const std::vector<Layer>& layers = stored.image.layers;
  parallel_for(layers.size(), layers.size(), [&](size_t i) { send_layer(layers[i]); });
  const BlobDirectory& blobs = workspace_.cache().blobs();
  in_each_repository([&](Repository& repository) {
    repository.put(blobs.add(stored.config), BlobSource::in(blobs));
    repository.put_manifest(stored.digest().str(), stored.manifest);
    attach(repository, stored.manifest, artifacts, workspace_.cache());
  });
}

void Push::tag(const ImageSet& stored) {
  in_each_repository([&](Repository& repository) {
    for (const ImageName& name : names_) {
      if (name.place() != repository.name().place()) continue;
      repository.put_manifest(name.tag, stored.manifest);
      progress("Pushed", name.str());
    }
  });
}

}  // namespace cudaimg
