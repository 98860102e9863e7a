#include "registry/repository.h"

#include <fmt/core.h>

#include "base/limits.h"
#include "net/url.h"
#include "oci/document.h"

namespace cudaimg {
namespace {

constexpr const char* kOctetStream = "Content-Type: application/octet-stream";
constexpr Limit kPages{1000, "pages"};

std::string accept_manifests() {
  return fmt::format(
      "Accept: {}, {}, application/vnd.docker.distribution.manifest.v2+json, "
      "application/vnd.docker.distribution.manifest.list.v2+json",
      kManifestType, kIndexType);
}

void check_acknowledged(const HttpResponse& response, const Digest& sent) {
  const std::string stored = response.header("docker-content-digest");
  if (stored.starts_with("sha256:") && stored != sent.str()) {
    throw Error(fmt::format("the registry stored {}, but was sent {}", stored, sent.str()));
  }
}

std::string next_location(const HttpResponse& response) {
  if (response.header("location").empty()) throw Error("the registry gave no address to upload to");
  return url_resolve(response.url, response.header("location"));
}

/// The address in a Link header (RFC 8288) whose relation is `next`; empty if there is none.
std::string next_page(const HttpResponse& response) {
  for (const std::string& link : split(response.header("link"), "<")) {
    const auto [target, parameters] = cut(link, '>');
    if (!match(lowercase(parameters), R"(.*; *rel *= *(next|"(.* )?next( .*)?")([ ,;].*)?)")
             .empty())
      return url_resolve(response.url, std::string(target));
  }
  return {};
}

}  // namespace

Repository::Repository(const ImageName& name, Access access, Workspace& workspace)
    : name_(name),
      workspace_(workspace),
      session_(name, access == Access::push ? "pull,push" : "pull", workspace.http()) {}

HttpResponse Repository::expect(const HttpRequest& request) {
  HttpResponse response = session_.send(request);
  if (!response.ok()) throw session_.error(response);
  return response;
}

std::optional<HttpResponse> Repository::get_if_present(const HttpRequest& request) {
  try {
    return with_retries([&] { return expect(request); });
  } catch (const HttpError& error) {
    if (error.status == 404) return std::nullopt;
    throw;
  }
}

/// The cache remembers the last repository of each registry in which a blob was seen.
Digest Repository::location_record(const Blob& blob) const {
  return Digest::of_list({"seen", name_.host, blob.digest.str()});
}

void Repository::note_present(const Blob& blob) {
  if (workspace_.cache().record(location_record(blob)) != name_.repository)
    workspace_.cache().add_record(location_record(blob), name_.repository);
  const std::lock_guard lock(mutex_);
  present_.insert(blob.digest);
}

bool Repository::has(const Blob& blob) {
  if (const std::lock_guard lock(mutex_); present_.contains(blob.digest)) return true;
  if (!get_if_present({.method = "HEAD", .url = session_.url("blobs/" + blob.digest.str())}))
    return false;
  note_present(blob);
  return true;
}

fs::path Repository::download(const Blob& blob) {
  workspace_.download(
      session_.url("blobs/" + blob.digest.str()), blob.digest, blob.size,
      [&](const HttpRequest& request) { expect(request); }, blob.size);
  return workspace_.cache().blobs().checked_path(blob);
}

/// Returns the address to upload to, or nothing if the blob was mounted.
std::optional<std::string> Repository::start_upload(const Blob& blob,
                                                    const std::string& mount_from) {
  const std::string url = session_.url("blobs/uploads/");
  if (!mount_from.empty()) {
    try {
      const HttpResponse response = session_.send(
          {.method = "POST",
           .url = url_with(url_with(url, "mount", blob.digest.str()), "from", mount_from)},
          fmt::format("repository:{}:pull", mount_from));
      if (response.status == 201) return std::nullopt;
      if (response.status == 202) return next_location(response);
    } catch (const HttpError&) {
      // The login may not reach the other repository. An upload does not need it to.
    }
  }
  return next_location(expect({.method = "POST", .url = url}));
}

/// One PATCH and a closing PUT, which is what Docker does and so what every registry takes. A
/// broken upload starts again, since several registries misreport how much of one they have.
void Repository::upload(const Blob& blob, const BlobSource& source, const std::string& mount_from) {
  const auto location = start_upload(blob, mount_from);
  if (!location) return;
  const ByteSource body = source.open(blob);
  try {
    const HttpResponse patched =
        expect({.method = "PATCH", .url = *location, .headers = {kOctetStream}, .body = body});
    check_acknowledged(expect({.method = "PUT",
                               .url = url_with(next_location(patched), "digest", blob.digest.str()),
                               .headers = {kOctetStream}}),
                       blob.digest);
  } catch (HttpError& error) {
    if (error.status == 404 || error.status == 416)
      error.transient = true;  // It forgot the upload.
    throw;
  }
}

void Repository::put(const Blob& blob, const BlobSource& source) {
  workspace_.uploads().run(blob.size, [&] {
    std::string mount_from;
    if (source.repository.starts_with(name_.host + "/")) {
      mount_from = source.repository.substr(name_.host.size() + 1);
    } else {
      mount_from = workspace_.cache().record(location_record(blob)).value_or("");
    }
    if (has(blob)) return;
    with_retries([&] { upload(blob, source, mount_from == name_.repository ? "" : mount_from); });
    note_present(blob);
  });
}

std::optional<std::string> Repository::get_manifest(const std::string& version) {
  const auto response = get_if_present(
      {.url = session_.url("manifests/" + version), .headers = {accept_manifests()}});
  if (!response) return std::nullopt;
  const std::string promised =
      version.starts_with("sha256:") ? version : response->header("docker-content-digest");
  if (promised.starts_with("sha256:") && promised != Digest::of(response->body).str()) {
    throw Error(
        fmt::format("the manifest from {} does not match its digest, {}", name_.host, promised));
  }
  return response->body;
}

void Repository::put_manifest(const std::string& version, const std::string& manifest,
                              const std::function<void()>& send_blobs) {
  const std::string url = session_.url("manifests/" + version);
  const auto old = get_if_present({.method = "HEAD", .url = url, .headers = {accept_manifests()}});
  if (old && old->header("docker-content-digest") == Digest::of(manifest).str()) return;
  if (send_blobs) send_blobs();
  const HttpRequest request{.method = "PUT",
                            .url = url,
                            .headers = {"Content-Type: " + manifest_type(manifest)},
                            .body = ByteSource::in_memory(manifest)};
  check_acknowledged(with_retries([&] { return expect(request); }), Digest::of(manifest));
}

std::optional<Json::array_t> Repository::get_referrers(const Digest& subject) {
  const HttpRequest request{.url = session_.url("referrers/" + subject.str())};
  HttpResponse response = with_retries([&] {
    HttpResponse answer = session_.send(request);
    if (answer.error().transient && answer.status != 501) throw session_.error(answer);
    return answer;
  });
  if (!response.ok() || !response.header("content-type").starts_with(kIndexType))
    return std::nullopt;
  Json::array_t listed;
  for (uint64_t pages = 1, bytes = 0;; ++pages) {
    kPages.check(pages, "the list of attachments");
    limit::kManifestSize.check(bytes += response.body.size(), "the list of attachments");
    std::ranges::move(manifests_of(parse_document(response.body)), std::back_inserter(listed));
    const std::string next = next_page(response);
    if (next.empty()) return listed;
    response = with_retries([&] { return expect({.url = next}); });
  }
}

}  // namespace cudaimg
