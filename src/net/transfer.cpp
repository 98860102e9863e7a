#include "net/transfer.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/tasks.h"
#include "net/url.h"

namespace cudaimg {
namespace {

/// For a body that is kept in memory: a manifest, a release file or an error.
constexpr size_t kLargestBody = 16 << 20;

int on_progress(void* context, curl_off_t to_get, curl_off_t got, curl_off_t to_send,
                curl_off_t sent) {
  auto& activity = *static_cast<Activity*>(context);
  activity.expect(static_cast<uint64_t>(to_get + to_send));
  activity.reach(static_cast<uint64_t>(got + sent));
  return work_cancelled() ? 1 : 0;
}

bool may_pass(CURLcode code) {
  constexpr std::array kTransient = {
      CURLE_PARTIAL_FILE, CURLE_OPERATION_TIMEDOUT, CURLE_GOT_NOTHING, CURLE_SEND_ERROR,
      CURLE_RECV_ERROR,   CURLE_SSL_CONNECT_ERROR,  CURLE_HTTP2,       CURLE_HTTP2_STREAM};
  return std::ranges::count(kTransient, code) > 0;
}

}  // namespace

template <typename Value>
void Transfer::set(CURLoption option, Value value) {
  if (const CURLcode code = curl_easy_setopt(curl_, option, value); code != CURLE_OK) {
    throw Error(fmt::format("cannot set up libcurl: {}", curl_easy_strerror(code)));
  }
}

template <size_t (Transfer::*Member)(char*, size_t), size_t Failure>
size_t Transfer::callback(char* data, size_t size, size_t count, void* self) {
  auto& transfer = *static_cast<Transfer*>(self);
  try {
    return (transfer.*Member)(data, size * count);
  } catch (...) {
    transfer.failure_ = std::current_exception();
    return Failure;
  }
}

Transfer::Transfer(CURL* curl, const HttpRequest& request, const std::string& url)
    : curl_(curl),
      request_(request),
      to_skip_(request.resume_from),
      activity_(request.method == "GET" || request.method == "HEAD" ? "Fetching" : "Uploading",
                fs::path(without_credentials(request.url, UrlQuery::drop)).filename().native()) {
  set_policy();
  set(CURLOPT_URL, url.c_str());
  set(CURLOPT_ERRORBUFFER, reason_.data());
  set(CURLOPT_HEADERFUNCTION, &callback<&Transfer::on_header, 0>);
  set(CURLOPT_HEADERDATA, this);
  set(CURLOPT_WRITEFUNCTION, &callback<&Transfer::on_data, 0>);
  set(CURLOPT_WRITEDATA, this);
  if (request.method == "HEAD") {
    set(CURLOPT_NOBODY, 1L);
  } else if (request.method != "GET") {
    set_body();
  }
  Strings headers = request.headers;
  headers.emplace_back("Expect:");
  if (request.resume_from > 0)
    headers.push_back(fmt::format("Range: bytes={}-", request.resume_from));
  for (const std::string& header : headers) {
    headers_.reset(curl_slist_append(headers_.release(), header.c_str()));
  }
  set(CURLOPT_HTTPHEADER, headers_.get());
}

void Transfer::set_policy() {
  set(CURLOPT_USERAGENT, "cudaimg/" CUDAIMG_VERSION);
  set(CURLOPT_PROTOCOLS_STR, request_.use_logins ? "http,https,file" : "http,https");
  set(CURLOPT_REDIR_PROTOCOLS_STR, "http,https");
  set(CURLOPT_FOLLOWLOCATION, request_.follow_redirects ? 1L : 0L);
  set(CURLOPT_MAXREDIRS, kMostRedirects);
  set(CURLOPT_SSL_VERIFYPEER, request_.check_certificate ? 1L : 0L);
  set(CURLOPT_SSL_VERIFYHOST, request_.check_certificate ? 2L : 0L);
  set(CURLOPT_NETRC, long{request_.use_logins ? CURL_NETRC_OPTIONAL : CURL_NETRC_IGNORED});
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_BUFFERSIZE, 512L << 10);
  set(CURLOPT_UPLOAD_BUFFERSIZE, 512L << 10);
  set(CURLOPT_CONNECTTIMEOUT, 15L);
  set(CURLOPT_LOW_SPEED_LIMIT, 1L);
  set(CURLOPT_LOW_SPEED_TIME,
      static_cast<long>(parse_number(environment("CUDAIMG_STALL_SECONDS")).value_or(120)));
  set(CURLOPT_NOPROGRESS, 0L);
  set(CURLOPT_XFERINFOFUNCTION, on_progress);
  set(CURLOPT_XFERINFODATA, &activity_);
  for (const auto& [option, variable] :
       {std::pair(CURLOPT_CAPATH, "SSL_CERT_DIR"), std::pair(CURLOPT_NETRC_FILE, "NETRC")}) {
    if (const std::string path = environment(variable); !path.empty()) set(option, path.c_str());
  }
  set(CURLOPT_CAINFO, static_cast<const char*>(nullptr));
  set(
      CURLOPT_SSL_CTX_FUNCTION, +[](CURL* /*curl*/, void* context, void* /*unused*/) {
        trust_host_authorities(context);
        return CURLE_OK;
      });
  const TlsSettings& tls = request_.tls;
  if (!tls.client_certificate.empty()) set(CURLOPT_SSLCERT, tls.client_certificate.c_str());
  if (tls.authorities.empty()) return;
  curl_blob blob{const_cast<char*>(tls.authorities.data()), tls.authorities.size(), CURL_BLOB_COPY};
  set(CURLOPT_CAINFO_BLOB, &blob);
}

void Transfer::set_body() {
  set(CURLOPT_UPLOAD, 1L);
  set(CURLOPT_CUSTOMREQUEST, request_.method.c_str());
  set(CURLOPT_INFILESIZE_LARGE, static_cast<curl_off_t>(request_.body.size));
  set(CURLOPT_READFUNCTION, &callback<&Transfer::on_read, CURL_READFUNC_ABORT>);
  set(CURLOPT_READDATA, this);
  set(CURLOPT_SEEKDATA, this);
  set(
      CURLOPT_SEEKFUNCTION, +[](void* self, curl_off_t offset, int /*origin*/) {
        static_cast<Transfer*>(self)->body_offset_ = static_cast<uint64_t>(offset);
        return int{CURL_SEEKFUNC_OK};
      });
}

size_t Transfer::on_header(char* data, size_t size) {
  const auto [name, value] = cut(Bytes(data, size), ':');
  if (name.starts_with("HTTP/")) response_.headers.clear();  // Those were a redirect's.
  std::string& stored = response_.headers[lowercase(name)];
  stored.append(stored.empty() ? "" : ", ").append(trim(value));
  return size;
}

size_t Transfer::on_data(char* data, size_t size) {
  received_ += size;
  Bytes bytes(data, size);
  curl_easy_getinfo(curl_, CURLINFO_RESPONSE_CODE, &response_.status);
  if (!request_.sink || !response_.ok()) {
    if (response_.body.size() > kLargestBody) throw Error("the server's answer is too long");
    response_.body += bytes;
    return size;
  }
  if (response_.status != 206) {  // A server may ignore the range, and start from the beginning.
    const size_t skipped = std::min<uint64_t>(to_skip_, size);
    bytes.remove_prefix(skipped);
    to_skip_ -= skipped;
  }
  request_.sink(bytes);
  return size;
}

size_t Transfer::on_read(char* data, size_t size) {
  const size_t count = std::min<uint64_t>(size, request_.body.size - body_offset_);
  if (count > 0) request_.body.read(body_offset_, data, count);
  body_offset_ += count;
  sent_ += count;
  return count;
}

HttpResponse Transfer::perform() {
  const CURLcode code = curl_easy_perform(curl_);
  if (failure_) std::rethrow_exception(failure_);
  throw_if_cancelled();
  if (code != CURLE_OK) {
    const char* reason = reason_[0] != '\0' ? reason_.data() : curl_easy_strerror(code);
    HttpError error(
        fmt::format("{}: {}", without_credentials(request_.url, UrlQuery::drop), reason), 0,
        may_pass(code));
    if (code == CURLE_PEER_FAILED_VERIFICATION) {
      error.hint = "to trust a private certificate authority, set SSL_CERT_FILE";
    }
    throw HttpError(error);
  }
  char* url = nullptr;
  curl_easy_getinfo(curl_, CURLINFO_RESPONSE_CODE, &response_.status);
  curl_easy_getinfo(curl_, CURLINFO_EFFECTIVE_URL, &url);
  response_.url = url;
  return std::move(response_);
}

}  // namespace cudaimg
