#pragma once

#include <atomic>
#include <chrono>
#include <map>
#include <mutex>
#include <vector>

#include "base/byte_source.h"
#include "base/file.h"
#include "base/handle.h"
#include "base/text.h"
#include "net/tls.h"

namespace cudaimg {

struct HttpError : Error {
  HttpError(const std::string& message, long http_status, bool may_pass)
      : Error(message), status(http_status), transient(may_pass) {}
  long status;     ///< 0 if the server gave none.
  bool transient;  ///< Trying again may help.
  std::chrono::seconds retry_after{0};
};

struct HttpRequest {
  std::string method = "GET";
  std::string url;
  /// "Name: value". An Authorization header is not sent on after a redirect to another origin.
  Strings headers = {};
  ByteSource body = {};
  bool follow_redirects = true;
  /// Receives a successful response's body, from byte `resume_from` on.
  Sink sink = {};
  uint64_t resume_from = 0;
  /// Whether .netrc and what the client was told about package servers apply. If not, `tls` does.
  bool use_logins = true;
  TlsSettings tls = {};
  bool check_certificate = true;
};

struct HttpResponse {
  long status = 0;
  std::string url;                             ///< After redirects.
  std::map<std::string, std::string> headers;  ///< By lowercase name.
  std::string body;                            ///< Unless a sink took it.

  bool ok() const { return status < 300; }
  std::string header(const std::string& name) const {
    return headers.contains(name) ? headers.at(name) : "";
  }
  /// The failure that this response reports. `detail` is the server's own explanation.
  HttpError error(const std::string& detail = {}) const;
};

/// An HTTP client that threads can share. It keeps connections open between requests, and honours
/// the proxy variables, SSL_CERT_FILE, SSL_CERT_DIR and NETRC.
class Http {
 public:
  /// An offline client refuses every request but those for file: URLs.
  explicit Http(bool offline) : offline_(offline) {}

  bool offline() const { return offline_; }
  uint64_t downloaded_bytes() const { return downloaded_; }
  uint64_t uploaded_bytes() const { return uploaded_; }

  /// Sends the login in `url` with every request to the same origin, and its query with every
  /// request for the same path. Of several logins, the one whose path is nearest is sent.
  void add_login(const std::string& url);

  /// Takes any certificate from "HOST" or "HOST:PORT", but never for a request to a registry.
  void trust_host(const std::string& host);
  /// For every request but those to a registry.
  void use_tls(TlsSettings settings);

  /// One attempt. Throws HttpError only if there is no whole response, whatever its status.
  HttpResponse send(const HttpRequest& request);
  /// Throws unless the response is a success.
  HttpResponse expect(const HttpRequest& request);

  /// These retry.
  std::string get(const std::string& url);
  uint64_t content_length(const std::string& url);

 private:
  static void close_session(void* session);
  using Session = Handle<void, close_session>;

  Session take_session();
  HttpResponse send_once(HttpRequest request);
  bool trusts(const std::string& url);
  std::string with_login(const std::string& url);

  bool offline_;
  std::atomic<uint64_t> downloaded_ = 0;
  std::atomic<uint64_t> uploaded_ = 0;
  std::mutex mutex_;
  std::vector<Session> idle_;
  Strings logins_;
  Strings trusted_;
  TlsSettings tls_;
};

/// Pauses before the attempt after number `tried`: for as long as the server asked, or else for a
/// time that grows. Returns false instead if another attempt is pointless.
bool pause_for_retry(const HttpError& error, int tried);

/// Calls `attempt` again while it throws a transient HttpError.
template <typename Attempt>
auto with_retries(const Attempt& attempt) {
  for (int tried = 1;; ++tried) {
    try {
      return attempt();
    } catch (const HttpError& error) {
      if (!pause_for_retry(error, tried)) throw;
    }
  }
}

}  // namespace cudaimg
