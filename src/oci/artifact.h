#pragma once

#include "oci/descriptor.h"
#include "oci/image.h"

namespace cudaimg {

/// The config of an artifact that needs none.
inline constexpr Bytes kEmptyConfig = "{}";

/// `parts` is an array of descriptors.
inline Json artifact_manifest(const std::string& type, const Json& parts) {
  return {{"schemaVersion", 2},
          {"mediaType", kManifestType},
          {"artifactType", type},
          {"config", to_descriptor("application/vnd.oci.empty.v1+json", Blob::of(kEmptyConfig))},
          {"layers", parts}};
}

/// Of a manifest, or of a descriptor of one.
inline std::string artifact_type(const Json& document) {
  return optional_field<std::string>(document, "artifactType");
}

}  // namespace cudaimg
