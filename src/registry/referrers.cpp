#include "registry/referrers.h"

#include <algorithm>

#include "oci/descriptor.h"

namespace cudaimg {
namespace {

std::string fallback_tag(const Digest& subject) {
  return "sha256-" + subject.hex();
}

Json::array_t listed_in(const std::optional<std::string>& index) {
  return manifests_of(Json::parse(index.value_or("{}")));
}

std::string type_of(const Json& descriptor) {
  return optional_field<std::string>(descriptor, "artifactType");
}

/// Returns the artifact's descriptor.
Json push_artifact(Repository& repository, const std::string& subject, const Artifact& artifact,
                   const Cache& cache) {
  const Blob empty_config = cache.blobs().add("{}");
  repository.put(empty_config, BlobSource::in(cache.blobs()));
  parallel_for(artifact.parts.size(), Workspace::kConnections,
               [&](size_t i) { repository.put(artifact.parts[i].blob, artifact.parts[i].source); });
  Json parts = Json::array();
  for (const Artifact::Part& part : artifact.parts)
    parts.push_back(to_descriptor(part.media_type, part.blob));
  const std::string manifest =
      Json{{"schemaVersion", 2},
           {"mediaType", kManifestType},
           {"artifactType", artifact.type},
           {"config", to_descriptor("application/vnd.oci.empty.v1+json", empty_config)},
           {"layers", parts},
           {"subject", to_descriptor(manifest_type(subject), Blob::of(subject))}}
          .dump();
  repository.put_manifest(Digest::of(manifest).str(), manifest);
  Json descriptor = to_descriptor(kManifestType, Blob::of(manifest));
  descriptor["artifactType"] = artifact.type;
  return descriptor;
}

}  // namespace

void attach(Repository& repository, const std::string& subject,
            const std::vector<Artifact>& artifacts, const Cache& cache) {
  Json::array_t pushed;
  for (const Artifact& artifact : artifacts)
    pushed.push_back(push_artifact(repository, subject, artifact, cache));
  // Some registries acknowledge a subject without having the API, so the API itself is asked.
  if (pushed.empty() || repository.get_referrers(Digest::of(subject))) return;

  const std::string tag = fallback_tag(Digest::of(subject));
  Json::array_t listed = listed_in(repository.get_manifest(tag));
  std::erase_if(listed, [&](const Json& old) {
    return std::ranges::count(artifacts, type_of(old), &Artifact::type) > 0;
  });
  listed.insert(listed.end(), pushed.begin(), pushed.end());
  repository.put_manifest(
      tag, Json{{"schemaVersion", 2}, {"mediaType", kIndexType}, {"manifests", listed}}.dump());
}

std::vector<Blob> find_attached(Repository& repository, const Digest& subject,
                                const std::string& type) {
  std::optional<std::string> index = repository.get_referrers(subject);
  if (!index) index = repository.get_manifest(fallback_tag(subject));
  for (const Json& descriptor : listed_in(index)) {
    if (type_of(descriptor) != type) continue;
    const auto manifest = repository.get_manifest(blob_of(descriptor).digest.str());
    if (!manifest) continue;
    std::vector<Blob> parts;
    for (const Json& part : optional_field<Json::array_t>(Json::parse(*manifest), "layers"))
      parts.push_back(blob_of(part));
    return parts;
  }
  return {};
}

}  // namespace cudaimg
