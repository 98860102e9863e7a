#pragma once

#include <future>
#include <map>

#include "base/tasks.h"
#include "net/http.h"
#include "store/cache.h"

namespace cudaimg {

/// The inputs that `cudaimg vendor` has saved for a spec.
struct Vendored {
  BlobDirectory blobs;
  std::map<std::string, Blob> files;  ///< By title.
};

/// What all the work of one command shares: the cache, the network and the processors.
class Workspace {
 public:
  /// How many downloads run at once, and how many uploads.
  static constexpr size_t kConnections = 8;

  Workspace(const fs::path& cache_directory, size_t jobs, bool offline)
      : cache_(cache_directory), http_(offline), processors_(jobs) {}

  const Cache& cache() const { return cache_; }
  void without_records(const std::function<void()>& work) { cache_.without_records(work); }
  Http& http() { return http_; }
  Slots& processors() { return processors_; }
  Slots& uploads() { return uploads_; }

  /// Call before any fetch.
  void use(Vendored vendored) { vendored_ = std::move(vendored); }
  /// For the inputs whose hash or size the lock does not give.
  std::optional<Blob> vendored(const std::string& title) const;
  /// A local file that holds a vendored blob.
  fs::path fetch(const Blob& blob);

  /// A local file that holds `blob`: from the cache or the vendored inputs, or else from `obtain`.
  /// Callers that ask for one blob share one call.
  fs::path fetch(const Blob& blob, const std::function<fs::path()>& obtain);

  /// Yields one address of a file. It is asked only after the earlier ones have failed.
  using Address = std::function<std::string()>;

  /// The same, from the first address that has the right bytes. A file: URL is read in place.
  fs::path fetch(const Blob& blob, const std::vector<Address>& addresses, uint64_t priority);

  /// Sends a request, and throws unless it succeeds.
  using Sender = std::function<void(HttpRequest)>;

  /// Downloads a file into the cache, unless the `expected` one is there. Resumes where a transfer
  /// breaks off.
  Blob download(const std::string& url, const std::optional<Digest>& expected, uint64_t priority,
                const Sender& send = {}, uint64_t size_limit = UINT64_MAX);

 private:
  fs::path fetch_from(const std::string& url, const Blob& blob, uint64_t priority);

  Cache cache_;
  std::optional<Vendored> vendored_;
  Http http_;
  Slots processors_;
  Slots downloads_{kConnections};
  Slots uploads_{kConnections};
  std::mutex mutex_;
  std::map<Digest, std::shared_future<fs::path>> fetches_;
};

}  // namespace cudaimg
