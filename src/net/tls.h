#pragma once

#include "base/file.h"

namespace cudaimg {

/// What a connection uses besides the host's own certificate authorities.
struct TlsSettings {
  std::string authorities = {};      ///< As PEM.
  fs::path client_certificate = {};  ///< A PEM file that holds the key too.
};

/// The certificate authorities in $SSL_CERT_FILE, or else in the system's bundle, as PEM.
std::string host_authorities();

}  // namespace cudaimg
