#pragma once

#include <map>
#include <vector>

#include "base/process.h"
#include "store/blobs.h"

namespace cudaimg {

using Annotations = std::map<std::string, std::string>;

inline constexpr std::string_view kGzipLayerType = "application/vnd.oci.image.layer.v1.tar+gzip";
inline constexpr std::string_view kManifestType = "application/vnd.oci.image.manifest.v1+json";
inline constexpr std::string_view kIndexType = "application/vnd.oci.image.index.v1+json";

struct Layer {
  Blob blob;
  Digest diff_id;
  /// Set for the layers that cudaimg made. These only add files, and list every parent directory,
  /// so each can be unpacked on its own.
  std::string name;
  std::string media_type = std::string(kGzipLayerType);
  /// The directory that holds the blob.
  fs::path stored_in = {};

  /// The blob's file, checked against its digest.
  fs::path file() const { return BlobDirectory(stored_in).checked_path(blob); }
};

/// How a container of the image starts.
struct RunConfig {
  Environment env;
  std::string user;
  std::string workdir;
  Strings entrypoint;
  Strings cmd;
  Annotations labels;
};

/// A linux/amd64 image.
struct Image {
  std::vector<Layer> layers;
  RunConfig run;
  /// The config of the image that this one was read from or built on, as JSON. Its history, and
  /// the fields that cudaimg does not model, carry over.
  std::string inherited_config = "{}";
};

struct ImageDocuments {
  std::string manifest;
  std::string config;
};

/// The image's manifest and config. Equal images give equal bytes.
ImageDocuments serialize(const Image& image);

/// Reads an image in OCI or Docker format whose blobs are in `blobs`.
Image parse_image(const Blob& manifest, const BlobDirectory& blobs);

}  // namespace cudaimg
