#include "net/http.h"

#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "base/tasks.h"
#include "net/transfer.h"
#include "net/url.h"

namespace cudaimg {

HttpError HttpResponse::error(const std::string& detail) const {
  HttpError failure(
      fmt::format("{}: the server answered {}{}{}", without_credentials(url, UrlQuery::drop),
                  status, detail.empty() ? "" : ", ", detail),
      status, status == 408 || status == 429 || status >= 500);
  const std::string wait = header("retry-after");
  const auto seconds = parse_number(wait);
  failure.retry_after =
      std::chrono::seconds(seconds ? static_cast<time_t>(*seconds)
                                   : curl_getdate(wait.c_str(), nullptr) - time(nullptr));
  return failure;
}

void Http::close_session(void* session) {
  curl_easy_cleanup(session);
}

Http::Session Http::take_session() {
  const std::lock_guard lock(mutex_);
  if (idle_.empty()) idle_.emplace_back(curl_easy_init());
  Session session = std::move(idle_.back());
  idle_.pop_back();
  return session;
}

void Http::add_login(const std::string& url) {
  const std::lock_guard lock(mutex_);
  if (without_credentials(url, UrlQuery::drop) != url) logins_.push_back(url);
}

std::string Http::with_login(const std::string& url) {
  const std::lock_guard lock(mutex_);
  for (const std::string& login : logins_) {
    if (without_credentials(login, UrlQuery::drop) == url) return login;
  }
  if (without_credentials(url) != url) return url;
  std::string chosen = url;
  ptrdiff_t most_shared = 0;
  for (const std::string& login : logins_) {
    const std::string place = without_credentials(login);
    if (place == login || url_origin(login) != url_origin(url)) continue;
    const ptrdiff_t shared = std::ranges::mismatch(place, url).in1 - place.begin();
    if (shared <= most_shared) continue;
    most_shared = shared;
    const size_t start = login.find("://") + 3;
    chosen = std::string(url).insert(start, login, start, login.size() - place.size());
  }
  return chosen;
}

void Http::use_tls(TlsSettings settings) {
  const std::lock_guard lock(mutex_);
  tls_ = std::move(settings);
}

void Http::trust_host(const std::string& host) {
  const std::lock_guard lock(mutex_);
  trusted_.push_back("https://" + lowercase(host));
}

bool Http::trusts(const std::string& url) {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(trusted_, [&](const std::string& host) {
    const std::string origin = url_origin(url);
    return origin == host || origin.substr(0, origin.rfind(':')) == host;
  });
}

HttpResponse Http::send(const HttpRequest& request) {
  if (!request.use_logins || !trusts(request.url)) return send_once(request);
  // libcurl would skip the check for any host that this one redirects to.
  HttpRequest step = request;
  for (int redirects = 0;; ++redirects) {
    step.check_certificate = step.follow_redirects = !trusts(step.url);
    HttpResponse response = send_once(step);
    const std::string location = response.header("location");
    if (response.status / 100 != 3 || location.empty() || redirects == Transfer::kMostRedirects)
      return response;
    step.url = url_resolve(step.url, location);
    if (!step.url.starts_with("http")) return response;
  }
}

HttpResponse Http::send_once(HttpRequest request) {
  const bool local = request.url.starts_with("file:");
  if (offline_ && !local) {
    throw Error(
        fmt::format("{} is not in the cache", without_credentials(request.url, UrlQuery::drop)),
        "run once without --offline");
  }
  if (const std::lock_guard lock(mutex_); request.use_logins) request.tls = tls_;
  Session session = take_session();
  HttpResponse response;
  {
    Transfer transfer(session.get(), request,
                      request.use_logins ? with_login(request.url) : request.url);
    const auto count = [&] {
      downloaded_ += local ? 0 : transfer.received();
      uploaded_ += transfer.sent();
    };
    try {
      response = transfer.perform();
    } catch (const HttpError&) {
      count();
      throw;
    }
    count();
  }
  const std::lock_guard lock(mutex_);
  idle_.push_back(std::move(session));
  return response;
}

HttpResponse Http::expect(const HttpRequest& request) {
  HttpResponse response = send(request);
  if (response.ok()) return response;
  HttpError failure = response.error();
  if (response.status == 401) failure.hint = "put a login for this host in ~/.netrc";
  throw HttpError(failure);
}

std::string Http::get(const std::string& url) {
  return with_retries([&] { return expect({.url = url}).body; });
}

uint64_t Http::content_length(const std::string& url) {
  const auto length = parse_number(with_retries([&] {
                                     return expect({.method = "HEAD", .url = url});
                                   }).header("content-length"));
  if (!length) throw HttpError(fmt::format("{}: the server gave no size", url), 0, false);
  return *length;
}

bool pause_for_retry(const HttpError& error, int tried) {
  using namespace std::chrono_literals;
  constexpr int kAttempts = 5;
  if (!error.transient || tried >= kAttempts || error.retry_after > 5min) return false;
  const auto until = std::chrono::steady_clock::now() +
                     std::max<std::chrono::milliseconds>(error.retry_after, 125ms * (1 << tried));
  while (std::chrono::steady_clock::now() < until) {
    throw_if_cancelled();
    std::this_thread::sleep_for(25ms);
  }
  return true;
}

}  // namespace cudaimg
