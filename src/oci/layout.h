#pragma once

#include "oci/image.h"

namespace cudaimg {

/// `oci:DIR[:TAG]`: an image in an OCI layout.
struct LayoutReference {
  fs::path directory;
  std::string tag;  ///< May be empty.

  /// Throws InvalidInput for any other kind of reference.
  static LayoutReference parse(std::string_view text);
  std::string str() const;
};

struct StoredImage {
  Digest digest;
  Image image;
};

/// Without a tag, reads the only image, or else `latest`.
StoredImage read_layout(const LayoutReference& reference);

/// Throws unless the directory is a layout, empty or absent.
void check_layout_writable(const LayoutReference& reference);

/// Adds the image and moves the tag (default `latest`) to it, last. Other tags stay, and the blobs
/// that only the tag's previous image used are deleted.
void write_layout(const LayoutReference& reference, const Image& image);

}  // namespace cudaimg
