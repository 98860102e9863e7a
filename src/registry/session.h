#pragma once

#include "net/http.h"
#include "registry/challenge.h"
#include "registry/settings.h"

namespace cudaimg {

/// Authenticated requests to one repository of a registry. Threads can share it.
class RegistrySession {
 public:
  /// `actions` is "pull" or "pull,push".
  RegistrySession(ImageName name, const std::string& actions, Http& http);

  /// The URL of `path` within the repository's API. The first call contacts the registry.
  std::string url(const std::string& path);

  /// One attempt, apart from logging in again after a 401. Credentials go only to the registry and
  /// to the token service that it names. `extra_scope` is another repository's, for a mount.
  HttpResponse send(HttpRequest request, const std::string& extra_scope = {});

  /// The failure that a response reports, in the registry's words.
  HttpError error(const HttpResponse& response);

 private:
  using Clock = std::chrono::steady_clock;
  struct Token {
    std::string header;
    Clock::time_point renew_at;
  };

  void connect();
  HttpResponse send_as_is(HttpRequest request);
  const Login& login();
  std::string authorization(const std::string& extra_scope, const std::string& refused);
  Token request_token(const Strings& scopes);

  ImageName name_;
  std::string scope_;
  Http& http_;
  std::string authorities_;

  std::recursive_mutex mutex_;
  std::string origin_;
  Challenge challenge_;
  std::optional<Login> login_;
  std::map<std::string, Token> tokens_;
};

}  // namespace cudaimg
