#pragma once

#include <vector>

#include "registry/name.h"

namespace cudaimg {

// What Docker and podman have been told about registries on this host.

struct Login {
  enum class Kind { none, password, identity_token, bearer_token };
  Kind kind = Kind::none;
  std::string user = {};
  std::string secret = {};
};

/// From CUDAIMG_REGISTRY and its companions, podman's auth.json, or Docker's config.json and
/// credential helpers, in that order.
Login find_login(const ImageName& name);

/// The PEM certificates in the certs.d directories for `host`.
std::string private_authorities(const std::string& host);

/// The names under which to pull an image: at each mirror of its registry, and last its own.
std::vector<ImageName> with_mirrors(const ImageName& name);

}  // namespace cudaimg
