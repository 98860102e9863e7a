#include "os/listing.h"

#include "archive/reader.h"
#include "net/url.h"

namespace cudaimg {
namespace {

Digest listing_key(const std::string& url) {
  return Digest::of_list({"listing", without_credentials(url)});
}

}  // namespace

std::string read_listing(const std::string& url, Workspace& workspace) {
  if (const auto path = url_local_path(url)) return read_file(*path);
  if (workspace.http().offline()) {
    if (auto kept = workspace.cache().record(listing_key(url))) return *kept;
  }
  std::string text = workspace.http().get(url);
  workspace.cache().add_record(listing_key(url), text);
  return text;
}

std::optional<std::string> find_listing(const std::string& url, Workspace& workspace) {
  const auto path = url_local_path(url);
  if (path && !fs::exists(*path)) return std::nullopt;
  if (!path && workspace.http().offline()) return workspace.cache().record(listing_key(url));
  try {
    return read_listing(url, workspace);
  } catch (const HttpError& error) {
    // Object stores answer 403 for a file that they lack.
    if (error.status != 404 && error.status != 403) throw;
    workspace.cache().remove_record(listing_key(url));
    return std::nullopt;
  }
}

std::string decompressed_text(const fs::path& file) {
  return decompress(file_source(file));
}

}  // namespace cudaimg
