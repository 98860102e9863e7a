#pragma once

#include <curl/curl.h>

#include <array>

#include "base/activity.h"
#include "net/http.h"

namespace cudaimg {

/// One request on a libcurl handle.
class Transfer {
 public:
  static constexpr long kMostRedirects = 10;

  Transfer(CURL* curl, const HttpRequest& request, const std::string& url);
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  /// Leaves the handle ready for another request, with its connections open.
  ~Transfer() { curl_easy_reset(curl_); }

  HttpResponse perform();

  uint64_t received() const { return received_; }
  uint64_t sent() const { return sent_; }

 private:
  template <typename Value>
  void set(CURLoption option, Value value);
  void set_policy();
  void set_body();

  /// Makes a member function a libcurl callback. What it throws is kept for `perform`.
  template <size_t (Transfer::*Member)(char*, size_t), size_t Failure>
  static size_t callback(char* data, size_t size, size_t count, void* self);
  size_t on_header(char* data, size_t size);
  size_t on_data(char* data, size_t size);
  size_t on_read(char* data, size_t size);

  CURL* curl_;
  const HttpRequest& request_;
  Handle<curl_slist, curl_slist_free_all> headers_;
  std::array<char, CURL_ERROR_SIZE> reason_{};
  HttpResponse response_;
  std::exception_ptr failure_;
  uint64_t to_skip_;
  uint64_t body_offset_ = 0;
  uint64_t received_ = 0;
  uint64_t sent_ = 0;
  Activity activity_;
};

}  // namespace cudaimg
