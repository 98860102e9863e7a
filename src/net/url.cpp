#include "net/url.h"

#include <curl/curl.h>

#include "base/handle.h"
#include "base/text.h"

namespace cudaimg {
namespace {

std::string part(const std::string& url, CURLUPart which, unsigned flags) {
  const Handle<CURLU, curl_url_cleanup> parsed(curl_url());
  char* text = nullptr;
  if (curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), 0) != CURLUE_OK ||
      curl_url_get(parsed.get(), which, &text, flags) != CURLUE_OK) {
    return {};
  }
  return Handle<char, curl_free>(text).get();
}

}  // namespace

std::string url_origin(const std::string& url) {
  const std::string host = lowercase(part(url, CURLUPART_HOST, 0));
  if (host.empty()) return {};
  return part(url, CURLUPART_SCHEME, 0) + "://" + host + ":" +
         part(url, CURLUPART_PORT, CURLU_DEFAULT_PORT);
}

std::string url_file_name(const std::string& url) {
  return fs::path(part(url, CURLUPART_PATH, CURLU_URLDECODE)).filename();
}

std::optional<fs::path> url_local_path(const std::string& url) {
  if (!url.starts_with("file:")) return std::nullopt;
  return part(url, CURLUPART_PATH, CURLU_URLDECODE);
}

std::string file_url(const fs::path& path) {
  return "file:///" + url_escape_path(path);
}

bool url_is_loopback(const std::string& url) {
  return !match(lowercase(part(url, CURLUPART_HOST, 0)), R"(localhost|127(\.\d+){3}|\[::1\])")
              .empty();
}

std::string url_resolve(const std::string& base, const std::string& reference) {
  const Handle<CURLU, curl_url_cleanup> url(curl_url());
  char* text = nullptr;
  if (curl_url_set(url.get(), CURLUPART_URL, base.c_str(), 0) != CURLUE_OK ||
      curl_url_set(url.get(), CURLUPART_URL, reference.c_str(), 0) != CURLUE_OK ||
      curl_url_get(url.get(), CURLUPART_URL, &text, 0) != CURLUE_OK) {
    throw Error("the server gave an address that is not a URL");
  }
  return Handle<char, curl_free>(text).get();
}

std::string url_escape(const std::string& text) {
  return Handle<char, curl_free>(curl_easy_escape(nullptr, text.c_str(), 0)).get();
}

std::string url_with(const std::string& url, const std::string& name, const std::string& value) {
  return url + (url.find('?') == std::string::npos ? "?" : "&") + name + "=" + url_escape(value);
}

std::string url_escape_path(const std::string& path) {
  Strings parts = split(path, "/");
  for (std::string& name : parts) name = url_escape(name);
  return join(parts, "/");
}

}  // namespace cudaimg
