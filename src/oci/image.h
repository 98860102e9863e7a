#pragma once

#include <map>
#include <vector>

#include "base/byte_source.h"
#include "base/platform.h"
#include "base/process.h"
#include "store/blobs.h"

namespace cudaimg {

class Cache;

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
  /// Set if a blob can be read without being a file.
  std::function<ByteSource(const Blob&)> bytes = {};

  static BlobSource in(const BlobDirectory& blobs) {
    return {[blobs](const Blob& blob) { return blobs.checked_path(blob); }};
  }
  /// The same, and also the blobs that are stored in pieces.
  static BlobSource in(const Cache& cache);

  ByteSource open(const Blob& blob) const {
    return bytes ? bytes(blob) : ByteSource::of_file(file(blob));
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
  ByteSource open() const { return source.open(blob); }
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

struct Image {
  std::vector<Layer> layers;
  RunConfig run;
  /// The config of the image that this one was read from or built on, as JSON. Its history, and
  /// the fields that cudaimg does not model, carry over.
  std::string inherited_config = "{}";
  Platform platform = {};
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

/// The digests of the supported images in an index, or else the manifest's own.
std::vector<Digest> image_digests(const std::string& manifest);

/// The media type of a manifest or index.
std::string manifest_type(const std::string& manifest);

/// What a tag names: one image, or an index with an image for each of several platforms.
struct ImageSet {
  /// Not explicit, since an image is a set of one.
  ImageSet(StoredImage only) : images{std::move(only)}, manifest(images[0].manifest) {}  // NOLINT
  /// Makes an index if there are several.
  explicit ImageSet(std::vector<StoredImage> members);

  std::vector<StoredImage> images;
  std::string manifest;  ///< The index, or the only image's.

  Digest digest() const { return Digest::of(manifest); }
  /// The index, the manifests and the configs; and the layers. Each comes once.
  Strings documents() const;
  std::vector<Layer> layers() const;
};

/// A manifest or index in OCI or Docker format, and the way to what it refers to.
struct ImageSource {
  std::string manifest;
  BlobSource blobs;
  std::function<std::string(const Blob&)> read_manifest = [blobs = blobs](const Blob& blob) {
    return blobs.read(blob);
  };

  /// The image for `platform`. Without one, it is this host's, or else the first that is supported.
  StoredImage image(const std::optional<Platform>& platform) const;
  /// The images for all supported platforms. An index that lists nothing else keeps its digest.
  ImageSet images() const;
};

/// An image from its config and its layers' blobs and media types. Fills in their diff IDs.
Image image_of(const std::string& config, std::vector<Layer> layers);

}  // namespace cudaimg
