#include "net/tls.h"

#include <curl/curl.h>

#include "base/process.h"

namespace cudaimg {

std::string host_authorities() {
  const char* built_in = curl_version_info(CURLVERSION_NOW)->cainfo;
  const fs::path bundle = path_variable("SSL_CERT_FILE", built_in == nullptr ? "" : built_in);
  return fs::exists(bundle) ? read_file(bundle) + "\n" : "";
}

}  // namespace cudaimg
