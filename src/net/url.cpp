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

std::string url_escape_path(const std::string& path) {
  Strings parts = split(path, "/");
  for (std::string& name : parts) {
    name = Handle<char, curl_free>(curl_easy_escape(nullptr, name.c_str(), 0)).get();
  }
  return join(parts, "/");
}

}  // namespace cudaimg
