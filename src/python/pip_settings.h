#pragma once

#include "base/text.h"
#include "net/tls.h"

namespace cudaimg {

/// Where this host's pip looks for packages. uv reads its own settings, but not these.
struct PipSettings {
  std::string index_url;
  Strings extra_index_urls;
  Strings find_links;
  Strings trusted_hosts;
  bool no_index = false;
  TlsSettings tls;

  /// From pip's configuration files and PIP_* variables, and uv's SSL_CLIENT_CERT.
  static PipSettings of_host();
};

}  // namespace cudaimg
