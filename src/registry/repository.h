#pragma once

#include <set>

#include "oci/descriptor.h"
#include "oci/image.h"
#include "registry/session.h"
#include "store/workspace.h"

namespace cudaimg {

/// The blobs and manifests of one repository in a registry. Every call retries passing faults.
/// Threads can share it.
class Repository {
 public:
  enum class Access { pull, push };

  Repository(const ImageName& name, Access access, Workspace& workspace);

  const ImageName& name() const { return name_; }

  bool has(const Blob& blob);
  /// Downloads a blob into the cache.
  fs::path download(const Blob& blob);
  /// Makes sure that the repository has the blob. It is mounted from another repository of the
  /// registry where one is known to have it, and read from `source` only if it must be uploaded.
  void put(const Blob& blob, const BlobSource& source);

  /// By tag or digest; nothing if there is none. One named by digest is checked against it.
  std::optional<std::string> get_manifest(const std::string& version);
  /// Does nothing if `version` names this manifest already. Otherwise `send_blobs` goes first.
  void put_manifest(const std::string& version, const std::string& manifest,
                    const std::function<void()>& send_blobs = {});

  /// The descriptors on all the pages of the referrers API; nothing if the registry lacks that API.
  std::optional<Json::array_t> get_referrers(const Digest& subject);

 private:
  HttpResponse expect(const HttpRequest& request);
  std::optional<HttpResponse> get_if_present(const HttpRequest& request);
  std::optional<std::string> start_upload(const Blob& blob, const std::string& mount_from);
  void upload(const Blob& blob, const BlobSource& source, const std::string& mount_from);
  Digest location_record(const Blob& blob) const;
  void note_present(const Blob& blob);

  ImageName name_;
  Workspace& workspace_;
  RegistrySession session_;
  std::mutex mutex_;
  std::set<Digest> present_;
};

}  // namespace cudaimg
