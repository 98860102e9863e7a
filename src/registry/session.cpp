#include "registry/session.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/console.h"
#include "net/url.h"
#include "oci/descriptor.h"

namespace cudaimg {
namespace {

std::string basic_header(const Login& login) {
  return "Authorization: Basic " + base64_encode(login.user + ":" + login.secret);
}

std::string bearer_header(const std::string& token) {
  if (token.empty() || token.find_first_of("\r\n") != std::string::npos) {
    throw Error("the registry's token is not valid");
  }
  return "Authorization: Bearer " + token;
}

}  // namespace

RegistrySession::RegistrySession(ImageName name, const std::string& actions, Http& http)
    : name_(std::move(name)),
      scope_(fmt::format("repository:{}:{}", name_.repository, actions)),
      http_(http),
      authorities_(private_authorities(name_.host)) {}

HttpResponse RegistrySession::send_as_is(HttpRequest request) {
  request.use_logins = false;
  request.tls.authorities = authorities_;
  HttpResponse response = http_.send(request);
  // Several headers arrive joined by commas.
  for (const std::string& line :
       split(replace_all(response.header("warning"), "\", ", "\"\n"), "\n")) {
    const Strings warning = match(line, R"re(299 - "(.*)")re");
    static std::mutex mutex;
    static std::set<std::string> shown;
    const std::lock_guard lock(mutex);
    if (!warning.empty() && shown.insert(warning[1]).second)
      print_diagnostic(fmt::format("warning: {} says: {}\n", name_.host, warning[1]));
  }
  return response;
}

/// Finds the scheme, and how the registry wants to be logged in to.
void RegistrySession::connect() {
  const std::string host =
      name_.host == ImageName::kDockerHub ? "registry-1.docker.io" : name_.host;
  Strings origins = {"https://" + host};
  if (url_is_loopback(origins[0])) origins.push_back("http://" + host);
  const auto ping = [&](const std::string& origin) {
    const HttpResponse response = send_as_is({.url = origin + "/v2/"});
    // A server that wants TLS answers a plain request with 400.
    if (response.status == 400 || response.error().transient) throw error(response);
    challenge_ = Challenge::parse(response.header("www-authenticate"));
    return origin;
  };
  origin_ = with_retries([&] { return first_success(origins, ping); });
}

std::string RegistrySession::url(const std::string& path) {
  const std::lock_guard lock(mutex_);
  if (origin_.empty()) connect();
  return fmt::format("{}/v2/{}/{}", origin_, name_.repository, path);
}

const Login& RegistrySession::login() {
  const std::lock_guard lock(mutex_);
  if (!login_) login_ = find_login(name_);
  return *login_;
}

RegistrySession::Token RegistrySession::request_token(const Strings& scopes) {
  const std::string realm = challenge_.parameters["realm"];
  if (!realm.starts_with("https://") && !(url_is_loopback(realm) && url_is_loopback(origin_))) {
    throw Error(fmt::format("the registry wants a login at `{}`, which is not https", realm));
  }
  const std::string service = challenge_.parameters["service"];
  HttpResponse response;
  if (login().kind == Login::Kind::identity_token) {
    const std::string form = fmt::format(
        "grant_type=refresh_token&client_id=cudaimg&refresh_token={}&service={}&scope={}",
        url_escape(login().secret), url_escape(service), url_escape(join(scopes, " ")));
    // A redirect would carry the form, with its secret, wherever it led.
    response = send_as_is({.method = "POST",
                           .url = realm,
                           .headers = {"Content-Type: application/x-www-form-urlencoded"},
                           .body = ByteSource::in_memory(form),
                           .follow_redirects = false});
  } else {
    HttpRequest request{.url = service.empty() ? realm : url_with(realm, "service", service)};
    for (const std::string& scope : scopes) request.url = url_with(request.url, "scope", scope);
    if (login().kind == Login::Kind::password) request.headers.push_back(basic_header(login()));
    response = send_as_is(request);
  }
  if (!response.ok()) throw error(response);

  const Json answer = Json::parse(response.body, nullptr, false);
  const auto token =
      optional_field<std::string>(answer, answer.contains("token") ? "token" : "access_token");
  // Renewing at half its life leaves a token time to outlast the request that it starts.
  const double lifetime = answer.contains("expires_in") && answer["expires_in"].is_number()
                              ? std::clamp(answer["expires_in"].get<double>(), 0.0, 1e6)
                              : 60;
  return {bearer_header(token),
          Clock::now() + std::chrono::seconds(static_cast<int>(lifetime / 2))};
}

/// The header to send, if any. `refused` is one that has just been answered with 401.
std::string RegistrySession::authorization(const std::string& extra_scope,
                                           const std::string& refused) {
  const std::lock_guard lock(mutex_);
  if (challenge_.scheme.empty()) return {};
  if (login().kind == Login::Kind::bearer_token) return bearer_header(login().secret);
  if (challenge_.scheme != "bearer")
    return login().kind == Login::Kind::password ? basic_header(login()) : "";
  Token& token = tokens_[extra_scope];
  if (token.header.empty() || token.header == refused || Clock::now() >= token.renew_at) {
    token = request_token(extra_scope.empty() ? Strings{scope_} : Strings{scope_, extra_scope});
  }
  return token.header;
}

HttpResponse RegistrySession::send(HttpRequest request, const std::string& extra_scope) {
  const std::string own_origin = url_origin(url(""));
  if (url_origin(request.url) != own_origin) return send_as_is(request);
  const Strings headers = request.headers;
  std::string header;
  for (bool retried = false;; retried = true) {
    header = authorization(extra_scope, header);
    request.headers = headers;
    if (!header.empty()) request.headers.push_back(header);
    HttpResponse response = send_as_is(request);
    if (response.status != 401 || retried || url_origin(response.url) != own_origin)
      return response;
    // The first challenge stays: after a token expires, nvcr.io names a realm that does not work.
    const std::lock_guard lock(mutex_);
    if (challenge_.scheme.empty())
      challenge_ = Challenge::parse(response.header("www-authenticate"));
  }
}

HttpError RegistrySession::error(const HttpResponse& response) {
  Strings reasons;
  Json body = Json::parse(response.body, nullptr, false);
  if (!body.is_object()) body = Json::object();
  for (const Json& reason : body["errors"]) {
    if (reason.contains("message") && reason["message"].is_string())
      reasons.push_back(reason["message"]);
  }
  HttpError failure = response.error(join(reasons, "; "));
  if (response.status == 401 || response.status == 403) {
    failure.hint =
        login().kind == Login::Kind::none
            ? fmt::format(
                  "no login for {0} was found: use `docker login {0}`, or set CUDAIMG_REGISTRY, "
                  "CUDAIMG_REGISTRY_USER and CUDAIMG_REGISTRY_PASSWORD",
                  name_.host)
            : fmt::format("check that the login for {} is current, and may use `{}`", name_.host,
                          name_.repository);
  }
  return failure;
}

}  // namespace cudaimg
