#pragma once

#include <optional>

#include "base/digest.h"

namespace cudaimg {

/// An image in a registry: [HOST/]REPOSITORY[:TAG][@DIGEST], with Docker's defaults.
struct ImageName {
  static constexpr const char* kDockerHub = "docker.io";

  std::string host;
  std::string repository;
  std::string tag;  ///< Empty only beside a digest.
  std::optional<Digest> digest;

  /// Takes an optional `docker://`. Throws InvalidInput.
  static ImageName parse(std::string_view text);

  /// "HOST/REPOSITORY"
  std::string place() const { return host + "/" + repository; }
  /// What a registry is asked for: the digest if there is one, else the tag.
  std::string version() const { return digest ? digest->str() : tag; }
  std::string str() const;
};

}  // namespace cudaimg
