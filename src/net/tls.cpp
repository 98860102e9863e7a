#include "net/tls.h"

#include <curl/curl.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "base/handle.h"
#include "base/process.h"
#include "base/progress.h"

namespace cudaimg {
namespace {

using Certificate = Handle<X509, X509_free>;

std::vector<Certificate> parse_certificates(const std::string& pem) {
  const Handle<BIO, BIO_free> text(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())));
  std::vector<Certificate> all;
  while (X509* next = PEM_read_bio_X509_AUX(text.get(), nullptr, nullptr, nullptr)) {
    all.emplace_back(next);
    X509_check_purpose(next, -1, 0);  // This fills its cache now, before threads share it.
  }
  ERR_clear_error();  // The end of the text counts as one.
  return all;
}

int verify_chain(X509_STORE_CTX* chain, void* /*unused*/) {
  try {
    static const std::vector<Certificate> authorities = parse_certificates(host_authorities());
    for (const Certificate& authority : authorities)
      X509_STORE_add_cert(X509_STORE_CTX_get0_store(chain), authority.get());
  } catch (const std::exception& error) {
    progress("Note", error.what());
  }
  return X509_verify_cert(chain) > 0 ? 1 : 0;
}

}  // namespace

std::string host_authorities() {
  const char* built_in = curl_version_info(CURLVERSION_NOW)->cainfo;
  const fs::path bundle = path_variable("SSL_CERT_FILE", built_in == nullptr ? "" : built_in);
  return fs::exists(bundle) || !environment("SSL_CERT_FILE").empty() ? read_file(bundle) + "\n"
                                                                     : "";
}

void trust_host_authorities(void* ssl_context) {
  SSL_CTX_set_cert_verify_callback(static_cast<SSL_CTX*>(ssl_context), verify_chain, nullptr);
}

}  // namespace cudaimg
