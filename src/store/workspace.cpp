#include "store/workspace.h"

#include <fmt/core.h>

#include <set>

#include "net/url.h"

namespace cudaimg {

std::optional<Blob> Workspace::vendored(const std::string& title) const {
  if (!vendored_ || !vendored_->files.contains(title)) return std::nullopt;
  return vendored_->files.at(title);
}

fs::path Workspace::fetch(const Blob& blob) {
  return fetch(blob, [&]() -> fs::path { throw Error(blob.digest.str() + " was not vendored"); });
}

fs::path Workspace::fetch(const Blob& blob, const std::function<fs::path()>& obtain) {
  std::packaged_task<fs::path()> task([&] {
    if (cache_.blobs().has(blob)) return cache_.blobs().path(blob.digest);
    if (!vendored_) return obtain();
    fs::path saved = vendored_->blobs.path(blob.digest);
    if (vendored_->blobs.has(blob)) return saved;
    return with_context(fmt::format("the vendored `{}` is {}", saved.string(),
                                    fs::exists(saved) ? "damaged" : "missing"),
                        obtain);
  });
  std::unique_lock lock(mutex_);
  const auto [place, first] = fetches_.try_emplace(blob.digest, task.get_future());
  const std::shared_future<fs::path> result = place->second;
  lock.unlock();
  if (first) task();
  return result.get();
}

fs::path Workspace::fetch(const Blob& blob, const std::vector<Address>& addresses,
                          uint64_t priority) {
  std::set<std::string> tried;
  return fetch(blob, [&] {
    return first_success(addresses, [&](const Address& address) {
      throw_if_cancelled();
      const std::string url = address();
      if (!tried.insert(url).second) throw Error("that address has failed already");
      return fetch_from(url, blob, priority);
    });
  });
}

fs::path Workspace::fetch_from(const std::string& url, const Blob& blob, uint64_t priority) {
  const auto local = url_local_path(url);
  if (!local)
    return cache_.blobs().path(download(url, blob.digest, priority, {}, blob.size).digest);
  if (processors_.run(priority, [&] { return cache_.identify(*local); }) != blob) {
    throw Error(fmt::format("`{}` is not the expected file", local->string()));
  }
  return *local;
}

Blob Workspace::download(const std::string& url, const std::optional<Digest>& expected,
                         uint64_t priority, const Sender& send, uint64_t size_limit) {
  if (expected) {
    std::error_code absent;
    Blob kept{*expected, fs::file_size(cache_.blobs().path(*expected), absent)};
    if (!absent && kept.size <= size_limit && cache_.blobs().has(kept)) return kept;
  }
  const std::string wrong = without_credentials(url, UrlQuery::drop) + " is not the expected file";
  return downloads_.run(priority, [&] {
    std::optional<BlobWriter> writer;
    uint64_t received = 0;
    const auto sink = [&](Bytes bytes) {
      received += bytes.size();
      if (received > size_limit)
        throw Error(fmt::format("{}: it has more than {} bytes", wrong, size_limit));
      writer->write(bytes);
    };
    with_retries([&] {
      // Without a hash to check, two parts might come from two versions of the file.
      if (!writer || !expected) {
        writer.emplace(cache_.blobs());
        received = 0;
      }
      const HttpRequest request{.url = url, .sink = sink, .resume_from = received};
      if (send) return send(request);
      http_.expect(request);
    });
    return with_context(wrong, [&] { return writer->commit(expected); });
  });
}

}  // namespace cudaimg
