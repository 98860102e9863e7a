#include "net/http.h"

#include <curl/curl.h>
#include <fmt/core.h>

#include <array>
#include <thread>

#include "base/tasks.h"
#include "net/url.h"

namespace cudaimg {
namespace {

struct Transfer {
  const Sink* sink = nullptr;
  uint64_t received = 0;
  std::exception_ptr failure;
};

size_t on_data(char* data, size_t /*one*/, size_t size, void* context) {
  auto& transfer = *static_cast<Transfer*>(context);
  try {
    if (transfer.sink != nullptr) (*transfer.sink)({data, size});
    transfer.received += size;
    return size;
  } catch (...) {
    transfer.failure = std::current_exception();
    return 0;
  }
}

int on_progress(void* /*context*/, curl_off_t /*to_get*/, curl_off_t /*got*/,
                curl_off_t /*to_send*/, curl_off_t /*sent*/) {
  return work_cancelled() ? 1 : 0;
}

template <typename Value>
void set(CURL* curl, CURLoption option, Value value) {
  if (const CURLcode code = curl_easy_setopt(curl, option, value); code != CURLE_OK) {
    throw Error(fmt::format("cannot set up libcurl: {}", curl_easy_strerror(code)));
  }
}

void set_policy(CURL* curl) {
  set(curl, CURLOPT_USERAGENT, "cudaimg/" CUDAIMG_VERSION);
  set(curl, CURLOPT_PROTOCOLS_STR, "http,https,file");
  set(curl, CURLOPT_REDIR_PROTOCOLS_STR, "http,https");
  set(curl, CURLOPT_FOLLOWLOCATION, 1L);
  set(curl, CURLOPT_MAXREDIRS, 10L);
  set(curl, CURLOPT_FAILONERROR, 1L);
  set(curl, CURLOPT_NETRC, long{CURL_NETRC_OPTIONAL});
  set(curl, CURLOPT_NOSIGNAL, 1L);
  set(curl, CURLOPT_BUFFERSIZE, 512L << 10);
  set(curl, CURLOPT_CONNECTTIMEOUT, 15L);
  set(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
  set(curl, CURLOPT_LOW_SPEED_TIME, 120L);
  set(curl, CURLOPT_NOPROGRESS, 0L);
  set(curl, CURLOPT_XFERINFOFUNCTION, on_progress);
  if (const std::string bundle = environment("SSL_CERT_FILE"); !bundle.empty()) {
    set(curl, CURLOPT_CAINFO, bundle.c_str());
  }
}

bool may_pass(CURLcode code, long status) {
  switch (code) {
    case CURLE_HTTP_RETURNED_ERROR:
      return status == 408 || status == 429 || status >= 500;
    case CURLE_PARTIAL_FILE:
    case CURLE_OPERATION_TIMEDOUT:
    case CURLE_GOT_NOTHING:
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR:
    case CURLE_SSL_CONNECT_ERROR:
    case CURLE_HTTP2:
    case CURLE_HTTP2_STREAM:
      return true;
    default:
      return false;
  }
}

}  // namespace

void Http::close_session(void* session) {
  curl_easy_cleanup(session);
}

Http::Session Http::take_session() {
  const std::lock_guard lock(mutex_);
  if (idle_.empty()) idle_.emplace_back(curl_easy_init());
  Session session = std::move(idle_.back());
  idle_.pop_back();
  curl_easy_reset(session.get());
  return session;
}

void Http::add_login(const std::string& url) {
  const std::lock_guard lock(mutex_);
  if (without_credentials(url) != url) logins_.push_back(url);
}

std::string Http::with_login(const std::string& url) {
  const std::lock_guard lock(mutex_);
  for (const std::string& login : logins_) {
    if (url_origin(login) != url_origin(url)) continue;
    const size_t length = login.size() - without_credentials(login).size();
    const size_t start = login.find("://") + 3;
    return without_credentials(url).insert(start, login, start, length);
  }
  return url;
}

int64_t Http::request(const std::string& url, const Sink* sink) {
  const bool local = url.starts_with("file:");
  if (offline_ && !local) {
    throw Error(fmt::format("{} is not in the cache", url), "run once without --offline");
  }
  Session session = take_session();
  CURL* curl = session.get();
  Transfer transfer{.sink = sink, .received = 0, .failure = {}};
  std::array<char, CURL_ERROR_SIZE> reason{};
  set_policy(curl);
  set(curl, CURLOPT_URL, with_login(url).c_str());
  set(curl, CURLOPT_NOBODY, sink == nullptr ? 1L : 0L);
  set(curl, CURLOPT_WRITEFUNCTION, on_data);
  set(curl, CURLOPT_WRITEDATA, &transfer);
  set(curl, CURLOPT_ERRORBUFFER, reason.data());
  const CURLcode code = curl_easy_perform(curl);
  set(curl, CURLOPT_ERRORBUFFER, static_cast<char*>(nullptr));
  if (!local) downloaded_ += transfer.received;
  if (transfer.failure) std::rethrow_exception(transfer.failure);
  throw_if_cancelled();

  long status = 0;
  curl_off_t length = -1;
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
  curl_easy_getinfo(curl, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &length);
  if (code != CURLE_OK) {
    const std::string why = code == CURLE_HTTP_RETURNED_ERROR
                                ? fmt::format("the server answered {}", status)
                                : std::string(reason.data());
    throw HttpError(fmt::format("{}: {}", url, why), status, may_pass(code, status));
  }
  const std::lock_guard lock(mutex_);
  idle_.push_back(std::move(session));
  return length;
}

void Http::get(const std::string& url, const Sink& sink) {
  request(url, &sink);
}

std::string Http::get(const std::string& url) {
  std::string body;
  with_retries([&] {
    body.clear();
    get(url, [&](Bytes bytes) { body += bytes; });
  });
  return body;
}

uint64_t Http::content_length(const std::string& url) {
  int64_t length = -1;
  with_retries([&] { length = request(url, nullptr); });
  if (length < 0) throw HttpError(fmt::format("{}: the server gave no size", url), 0, false);
  return static_cast<uint64_t>(length);
}

void with_retries(const std::function<void()>& attempt) {
  constexpr int kAttempts = 4;
  for (int tried = 1;; ++tried) {
    try {
      return attempt();
    } catch (const HttpError& error) {
      if (!error.transient || tried == kAttempts) throw;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(125 << tried));
  }
}

}  // namespace cudaimg
