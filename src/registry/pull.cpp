#include "registry/pull.h"

#include <fmt/core.h>

namespace cudaimg {

BlobSource remote_blobs(const std::vector<std::shared_ptr<Repository>>& repositories,
                        Workspace& workspace) {
  const auto file = [repositories, &workspace](const Blob& blob) {
    return workspace.fetch(blob, [&] {
      return first_success(repositories,
                           [&](const auto& repository) { return repository->download(blob); });
    });
  };
  return {file, repositories.back()->name().place()};
}

ImageSource pull_image(const ImageName& name, Workspace& workspace) {
  std::vector<std::shared_ptr<Repository>> repositories;
  for (const ImageName& place : with_mirrors(name)) {
    repositories.push_back(
        std::make_shared<Repository>(place, Repository::Access::pull, workspace));
  }
  const BlobDirectory& cached = workspace.cache().blobs();
  const auto download = [=](const std::string& version) {
    std::string manifest = first_success(repositories, [&](const auto& repository) {
      if (auto found = repository->get_manifest(version)) return *found;
      throw InvalidInput(fmt::format("{} has no `{}`", repository->name().place(), version));
    });
    cached.add(manifest);
    return manifest;
  };
  const auto by_digest = [=](const Digest& digest) {
    std::string kept = fs::exists(cached.path(digest)) ? read_file(cached.path(digest)) : "";
    return Digest::of(kept) == digest ? kept : download(digest.str());
  };
  return {name.digest ? by_digest(*name.digest) : download(name.tag),
          remote_blobs(repositories, workspace),
          [=](const Blob& member) { return by_digest(member.digest); }};
}

}  // namespace cudaimg
