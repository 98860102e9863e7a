#pragma once

#include "registry/repository.h"

namespace cudaimg {

/// Data that goes with an image without changing its digest: an OCI referrer.
struct Artifact {
  struct Part {
    std::string media_type;
    Blob blob;
    BlobSource source;
  };
  std::string type;
  std::vector<Part> parts;

  /// One document, which has the artifact's type.
  static Artifact of(const std::string& type, Bytes content, const Cache& cache) {
    return {type, {{type, cache.blobs().add(content), BlobSource::in(cache.blobs())}}};
  }
};

/// Pushes artifacts that refer to the manifest `subject`. Where the registry has no referrers API,
/// they are listed under the tag `sha256-HEX`, in place of earlier ones of their types.
void attach(Repository& repository, const std::string& subject,
            const std::vector<Artifact>& artifacts, const Cache& cache);

/// The parts of an artifact of this type that refers to `subject`; empty if there is none.
std::vector<Blob> find_attached(Repository& repository, const Digest& subject,
                                const std::string& type);

}  // namespace cudaimg
