#include "registry/referrers.h"

#include <fmt/core.h>

#include <algorithm>

#include "oci/artifact.h"
#include "oci/document.h"

namespace cudaimg {
namespace {

std::string fallback_tag(const Digest& subject) {
  return "sha256-" + subject.hex();
}

Json::array_t listed_in(const std::optional<std::string>& index) {
  return manifests_of(parse_document(index.value_or("{}")));
}

/// Returns the artifact's descriptor.
Json push_artifact(Repository& repository, const std::string& subject, const Artifact& artifact) {
  Json parts = Json::array();
  for (const Artifact::Part& part : artifact.parts)
    parts.push_back(to_descriptor(part.media_type, part.blob));
  Json document = artifact_manifest(artifact.type, parts);
  document["subject"] = to_descriptor(manifest_type(subject), Blob::of(subject));
  const std::string manifest = document.dump();
  repository.put_manifest(Digest::of(manifest).str(), manifest, [&] {
    parallel_for(artifact.parts.size(), Workspace::kConnections, [&](size_t i) {
      repository.put(artifact.parts[i].blob, artifact.parts[i].source);
    });
  });
  Json descriptor = to_descriptor(kManifestType, Blob::of(manifest));
  descriptor["artifactType"] = artifact.type;
  return descriptor;
}

}  // namespace

void attach(Repository& repository, const std::string& subject,
            const std::vector<Artifact>& artifacts, const Cache& cache) {
  if (artifacts.empty()) return;
  repository.put(cache.blobs().add(kEmptyConfig), BlobSource::in(cache.blobs()));
  Json::array_t pushed(artifacts.size());
  parallel_for(artifacts.size(), artifacts.size(),
               [&](size_t i) { pushed[i] = push_artifact(repository, subject, artifacts[i]); });
  // Some registries acknowledge a subject without having the API, so the API itself is asked.
  if (repository.get_referrers(Digest::of(subject))) return;

  const std::string tag = fallback_tag(Digest::of(subject));
  const std::optional<std::string> index = repository.get_manifest(tag);
  if (index && manifest_type(*index) != kIndexType)
    throw Error(fmt::format("the tag `{}`, which lists attachments, holds something else", tag));
  Json::array_t listed = listed_in(index);
  std::erase_if(listed, [&](const Json& old) {
    return std::ranges::count(artifacts, artifact_type(old), &Artifact::type) > 0;
  });
  listed.insert(listed.end(), pushed.begin(), pushed.end());
  repository.put_manifest(
      tag, Json{{"schemaVersion", 2}, {"mediaType", kIndexType}, {"manifests", listed}}.dump());
}

std::vector<Blob> find_attached(Repository& repository, const Digest& subject,
                                const std::string& type) {
  std::optional<Json::array_t> listed = repository.get_referrers(subject);
  if (!listed) listed = listed_in(repository.get_manifest(fallback_tag(subject)));
  for (const Json& descriptor : *listed) {
    if (artifact_type(descriptor) != type) continue;
    const auto manifest = repository.get_manifest(blob_of(descriptor).digest.str());
    if (!manifest) continue;
    std::vector<Blob> parts;
    for (const Json& part : optional_field<Json::array_t>(parse_document(*manifest), "layers"))
      parts.push_back(blob_of(part));
    return parts;
  }
  return {};
}

}  // namespace cudaimg
