#include "rpm/metadata.h"

#include <fmt/core.h>

#include "archive/entry.h"
#include "os/listing.h"
#include "os/package_pool.h"
#include "os/signature.h"

namespace cudaimg {
namespace {

std::optional<RpmMetadata::List> find_list(Repo* repo, const char* type,
                                           const std::string& mirror) {
  Dataiterator place;
  dataiterator_init(&place, repo->pool, repo, SOLVID_META, REPOSITORY_REPOMD_TYPE, type,
                    SEARCH_STRING);
  const Handle<Dataiterator, dataiterator_free> guard(&place);
  dataiterator_prepend_keyname(&place, REPOSITORY_REPOMD);
  if (dataiterator_step(&place) == 0) return std::nullopt;
  dataiterator_setpos_parent(&place);
  Id kind = 0;
  const char* hash =
      pool_lookup_checksum(repo->pool, SOLVID_POS, REPOSITORY_REPOMD_CHECKSUM, &kind);
  const char* path = pool_lookup_str(repo->pool, SOLVID_POS, REPOSITORY_REPOMD_LOCATION);
  if (kind != REPOKEY_TYPE_SHA256 || path == nullptr)
    throw Error(fmt::format("it gives no SHA-256 for its `{}` list", type));
  return RpmMetadata::List{
      mirror + "/" + clean_path(path),
      {Digest::from_hex(hash), pool_lookup_num(repo->pool, SOLVID_POS, REPOSITORY_REPOMD_SIZE, 0)}};
}

RpmMetadata read_mirror(const RpmSource& source, const std::string& mirror, Workspace& workspace) {
  const std::string url = mirror + "/repodata/repomd.xml";
  const std::string text = read_listing(url, workspace);
  std::optional<std::string> signature;
  if (source.metadata == RpmSource::Signed::always)
    signature = read_listing(url + ".asc", workspace);
  if (source.metadata == RpmSource::Signed::perhaps)
    signature = find_listing(url + ".asc", workspace);
  with_context(fmt::format("cannot trust {}", url), [&] {
    if (signature) signed_text(text, signature, source.keys, workspace.cache());
    if (!source.metalink.empty() &&
        source.metalink.find(Digest::of(text).hex()) == std::string::npos)
      throw Error("the list of mirrors names another hash for it");
  });
  const Handle<Pool, pool_free> pool(pool_create());
  Repo* repo = repo_create(pool.get(), "repomd");
  read_into(repo, text, [&](FILE* file) { return repo_add_repomdxml(repo, file, 0); });
  const auto packages = find_list(repo, "primary", mirror);
  if (!packages) throw Error(fmt::format("{} names no list of packages", url));
  return {mirror, *packages, find_list(repo, "modules", mirror)};
}

}  // namespace

std::string RpmMetadata::List::read(Workspace& workspace) const {
  return decompressed_text(workspace.fetch(blob, {[&] { return url; }}, 0));
}

RpmMetadata read_metadata(const RpmSource& source, Workspace& workspace) {
  return first_success(source.mirrors, [&](const std::string& mirror) {
    return read_mirror(source, mirror, workspace);
  });
}

}  // namespace cudaimg
