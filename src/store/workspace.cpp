#include "store/workspace.h"

#include <fmt/core.h>

#include <set>

#include "net/url.h"

namespace cudaimg {

fs::path Workspace::fetch(const Blob& blob, const std::vector<Address>& addresses,
                          uint64_t priority) {
  std::packaged_task<fs::path()> task([&] { return fetch_from_any(addresses, blob, priority); });
  std::unique_lock lock(mutex_);
  const auto [place, first] = fetches_.try_emplace(blob.digest, task.get_future());
  const std::shared_future<fs::path> result = place->second;
  lock.unlock();
  if (first) task();
  return result.get();
}

fs::path Workspace::fetch_from_any(const std::vector<Address>& addresses, const Blob& blob,
                                   uint64_t priority) {
  if (cache_.blobs().has(blob)) return cache_.blobs().path(blob.digest);
  std::exception_ptr first_failure;
  std::set<std::string> tried = {""};
  for (const Address& address : addresses) {
    try {
      const std::string url = address();
      if (tried.insert(url).second) return fetch_from(url, blob, priority);
    } catch (const Error&) {
      throw_if_cancelled();
      if (!first_failure) first_failure = std::current_exception();
    }
  }
  if (first_failure) std::rethrow_exception(first_failure);
  throw Error("no address is known for it");
}

fs::path Workspace::fetch_from(const std::string& url, const Blob& blob, uint64_t priority) {
  const auto local = url_local_path(url);
  if (!local) return cache_.blobs().path(download(url, blob.digest, priority).digest);
  if (processors_.run(priority, [&] { return cache_.identify(*local); }) != blob) {
    throw Error(fmt::format("`{}` is not the expected file", local->string()));
  }
  return *local;
}

Blob Workspace::download(const std::string& url, const std::optional<Digest>& expected,
                         uint64_t priority) {
  std::optional<Blob> blob;
  connections_.run(priority, [&] {
    with_retries([&] {
      BlobWriter writer(cache_.blobs());
      http_.get(url, [&](Bytes bytes) { writer.write(bytes); });
      blob = with_context(fmt::format("{} is not the expected file", url),
                          [&] { return writer.commit(expected); });
    });
  });
  return blob.value();
}

}  // namespace cudaimg
