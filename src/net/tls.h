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

/// Makes an OpenSSL context trust them. Parsing them takes 40 ms, which libcurl would spend on each
/// connection. This does it once, when a server first shows a certificate.
void trust_host_authorities(void* ssl_context);

}  // namespace cudaimg
