#pragma once

#include <atomic>
#include <mutex>
#include <vector>

#include "base/bytes.h"
#include "base/handle.h"
#include "base/text.h"

namespace cudaimg {

struct HttpError : Error {
  HttpError(const std::string& message, long http_status, bool may_pass)
      : Error(message), status(http_status), transient(may_pass) {}
  long status;     ///< 0 if the server gave none.
  bool transient;  ///< Trying again may help.
};

/// An HTTP client that threads can share. It keeps connections open between requests, and honours
/// the proxy variables, SSL_CERT_FILE and ~/.netrc.
class Http {
 public:
  /// An offline client refuses every request but those for file: URLs.
  explicit Http(bool offline) : offline_(offline) {}

  bool offline() const { return offline_; }
  uint64_t downloaded_bytes() const { return downloaded_; }

  /// Sends the login in `url`, if it has one, with every request to the same origin.
  void add_login(const std::string& url);

  /// Streams the body. Nothing reaches `sink` if the server answers with an error.
  void get(const std::string& url, const Sink& sink);
  std::string get(const std::string& url);
  uint64_t content_length(const std::string& url);

 private:
  static void close_session(void* session);
  using Session = Handle<void, close_session>;

  /// Returns the content length, or -1. Without a sink, asks for the headers alone.
  int64_t request(const std::string& url, const Sink* sink);
  Session take_session();
  std::string with_login(const std::string& url);

  bool offline_;
  std::atomic<uint64_t> downloaded_ = 0;
  std::mutex mutex_;
  std::vector<Session> idle_;
  Strings logins_;
};

/// Calls `attempt` again, after a growing pause, while it throws a transient HttpError.
void with_retries(const std::function<void()>& attempt);

}  // namespace cudaimg
