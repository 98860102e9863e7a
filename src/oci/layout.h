#pragma once

#include "oci/image.h"

namespace cudaimg {

/// `oci:DIR[:TAG]`: an image in an OCI layout.
struct LayoutReference {
  fs::path directory;
  std::string tag;  ///< May be empty.

  /// From "DIR" or "DIR:TAG".
  static LayoutReference parse(std::string_view text);
  std::string str() const;
};

BlobDirectory blobs_of(const LayoutReference& reference);

/// Without a tag, reads the only image, or else `latest`.
ImageSource read_layout(const LayoutReference& reference);

/// Picks the image with `tag`, by that same rule, from an index.json whose blobs are in `blobs`.
ImageSource read_tagged(const std::string& index, const std::string& tag, const BlobSource& blobs);

/// An index.json that lists one image.
std::string tagged_index(const ImageSet& stored, const std::string& tag);

inline constexpr Bytes kLayoutMarker = R"({"imageLayoutVersion":"1.0.0"})";

/// Throws unless the directory is a layout, empty or absent.
void check_layout_writable(const LayoutReference& reference);

/// Adds the image and moves the tag (default `latest`) to it, last. Other tags stay, and the blobs
/// that only the tag's previous image used are deleted.
void write_layout(const LayoutReference& reference, const ImageSet& stored);

}  // namespace cudaimg
