#pragma once

#include <map>
#include <vector>

#include "base/process.h"
#include "store/blobs.h"

namespace cudaimg {

using Annotations = std::map<std::string, std::string>;

/// kFileTime, as a date.
inline constexpr const char* kImageTime = "1980-01-02T00:00:00Z";

inline const std::string kTarLayerType = "application/vnd.oci.image.layer.v1.tar";
inline constexpr std::string_view kManifestType = "application/vnd.oci.image.manifest.v1+json";
inline constexpr std::string_view kIndexType = "application/vnd.oci.image.index.v1+json";

/// Where an image's blobs can be had.
struct BlobSource {
  /// A local file with the blob, checked against its digest. It may be downloaded first.
  std::function<fs::path(const Blob&)> file;
  /// "HOST/NAME" of a registry's repository that has them; empty if they are local.
  std::string repository = {};

  static BlobSource in(const BlobDirectory& blobs) {
    return {[blobs](const Blob& blob) { return blobs.checked_path(blob); }};
  }
  std::string read(const Blob& blob) const { return blob.size == 0 ? "" : read_file(file(blob)); }
};

struct Layer {
  Blob blob;
  Digest diff_id;
  /// Set for the layers that cudaimg made.
  std::string name;
  std::string media_type;
  BlobSource source;
  /// The serialized LayerContents, at `source` too. Only a LayerWriter sets it.
  Blob contents = Blob::of({});

  /// What to call it in front of the user.
  std::string title() const {
    return name.empty() ? "layer " + blob.digest.hex().substr(0, 12) : name;
  }
  fs::path file() const { return source.file(blob); }
  /// Whether it lists every parent directory under its real path, so it can be unpacked alone.
  bool stands_alone() const { return !name.empty(); }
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

/// An image with the exact bytes of its manifest and config.
struct StoredImage {
  Image image;
  std::string manifest;
  std::string config;

  Digest digest() const { return Digest::of(manifest); }
};

/// Equal images give equal bytes.
StoredImage serialize(Image image);

/// The media type of a manifest or index.
std::string manifest_type(const std::string& manifest);

/// Reads a manifest in OCI or Docker format. From an index it takes the linux/amd64 image, whose
/// manifest it asks of `read_manifest`.
StoredImage parse_image(const std::string& manifest, const BlobSource& blobs,
                        const std::function<std::string(const Blob&)>& read_manifest);

/// An image from its config and its layers' blobs and media types. Fills in their diff IDs.
Image image_of(const std::string& config, std::vector<Layer> layers);

}  // namespace cudaimg
