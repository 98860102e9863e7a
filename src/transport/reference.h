#pragma once

#include <variant>

#include "oci/layout.h"
#include "registry/name.h"

namespace cudaimg {

/// An image in one file: `oci-archive:FILE[:TAG]`, `docker-archive:FILE[:NAME:TAG]`,
/// `squashfs:FILE`.
struct FileReference {
  enum class Format { oci_archive, docker_archive, squashfs };
  Format format;
  fs::path file;
  std::string tag;  ///< May be empty.

  std::string str() const;
};

using ImageReference = std::variant<LayoutReference, FileReference, ImageName>;

/// As skopeo spells them. What has no known prefix is in a registry.
ImageReference parse_reference(std::string_view text);
std::string to_string(const ImageReference& reference);

}  // namespace cudaimg
