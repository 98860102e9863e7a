#include "debian/package_pool.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <unordered_map>

#include "archive/entry.h"
#include "debian/control.h"

namespace cudaimg {

PackagePool::PackagePool(const std::vector<AptSource>& sources, std::string_view status,
                         Workspace& workspace)
    : pool_(pool_create()),
      essential_key_(pool_str2id(get(), "cudaimg:essential", 1)),
      indexes_(find_indexes(sources, workspace)) {
  pool_setdisttype(get(), DISTTYPE_DEB);
  pool_setarch(get(), "amd64");
  for (const PackageIndex& index : indexes_) load(index, workspace);
  std::string installed;
  for (const std::string_view paragraph : installed_paragraphs(status))
    installed.append(paragraph).append("\n\n");
  if (!installed.empty()) {
    pool_set_installed(get(), repo_create(get(), "installed"));
    parse(installed, get()->installed);
  }
  pool_createwhatprovides(get());
}

/// Parsing takes most of a second, so the result is kept in libsolv's own format.
void PackagePool::load(const PackageIndex& index, Workspace& workspace) {
  Repo* repo = repo_create(get(), index.archive.c_str());
  const fs::path kept = workspace.cache().record_path(
      Digest::of_list({"solv", solv_version, index.blob.digest.str()}));
  if (const Handle<FILE, fclose> file(fopen(kept.c_str(), "re")); file) {
    if (repo_add_solv(repo, file.get(), 0) == 0) return;
    repo_empty(repo, 1);
  }
  parse(read_index(index, workspace), repo);

  const TempPath temporary(kept.parent_path());
  const Handle<FILE, fclose> file(fopen(temporary.path().c_str(), "we"));
  if (!file || repo_write(repo, file.get()) != 0 || fflush(file.get()) != 0) {
    throw_errno("write", temporary.path().native());
  }
  fs::rename(temporary.path(), kept);
}

void PackagePool::parse(const std::string& text, Repo* repo) const {
  if (text.empty()) return;
  const Handle<FILE, fclose> file(fmemopen(const_cast<char*>(text.data()), text.size(), "r"));
  if (repo_add_debpackages(repo, file.get(), 0) != 0) throw Error(pool_errstr(get()));

  // libsolv skips the Size and Essential fields.
  std::unordered_map<std::string_view, std::string_view> paragraphs;
  for (const std::string_view paragraph : control_paragraphs(text)) {
    if (const auto hash = control_field(paragraph, "SHA256"); !hash.empty())
      paragraphs.emplace(hash, paragraph);
  }
  Repodata* data = repo_add_repodata(repo, 0);
  for (Id id = repo->start; id < repo->end; ++id) {
    Id type = 0;
    const char* hash = pool_lookup_checksum(get(), id, SOLVABLE_CHECKSUM, &type);
    const std::string_view paragraph = hash == nullptr ? "" : paragraphs[std::string_view(hash)];
    repodata_set_num(data, id, SOLVABLE_DOWNLOADSIZE,
                     parse_number(control_field(paragraph, "Size")).value_or(0));
    if (control_field(paragraph, "Essential") == "yes") repodata_set_void(data, id, essential_key_);
  }
  repo_internalize(repo);
}

std::string PackagePool::name_of(Id package) const {
  return pool_id2str(get(), pool_id2solvable(get(), package)->name);
}

Strings PackagePool::names() const {
  Strings names;
  for (Id id = SYSTEMSOLVABLE + 1; id < get()->nsolvables; ++id) names.push_back(name_of(id));
  return names;
}

Strings PackagePool::essential_names() const {
  std::set<std::string> names;
  for (Id id = SYSTEMSOLVABLE + 1; id < get()->nsolvables; ++id) {
    if (pool_lookup_void(get(), id, essential_key_) != 0) names.insert(name_of(id));
  }
  return {names.begin(), names.end()};
}

std::vector<Id> PackagePool::providers(Id dependency) const {
  std::vector<Id> found;
  for (const Id* id = pool_whatprovides_ptr(get(), dependency); *id != 0; ++id)
    found.push_back(*id);
  return found;
}

std::vector<Id> PackagePool::named(const std::string& name) const {
  const Id name_id = pool_str2id(get(), name.c_str(), 0);
  if (name_id == 0) return {};
  std::vector<Id> found = providers(name_id);
  std::erase_if(found, [&](Id id) { return pool_id2solvable(get(), id)->name != name_id; });
  std::ranges::stable_sort(found, [&](Id a, Id b) {
    return pool_evrcmp(get(), pool_id2solvable(get(), a)->evr, pool_id2solvable(get(), b)->evr,
                       EVRCMP_COMPARE) > 0;
  });
  return found;
}

DebPin PackagePool::pin(Id package) const {
  Solvable* solvable = pool_id2solvable(get(), package);
  Id type = 0;
  const char* hash = solvable_lookup_checksum(solvable, SOLVABLE_CHECKSUM, &type);
  if (type != REPOKEY_TYPE_SHA256) {
    throw Error(fmt::format("the archive gives no SHA-256 for `{}`", name_of(package)));
  }
  const Blob blob{Digest::from_hex(hash), solvable_lookup_num(solvable, SOLVABLE_DOWNLOADSIZE, 0)};
  const char* path = solvable_lookup_location(solvable, nullptr);
  return {.version = pool_id2str(get(), solvable->evr),
          .archive = solvable->repo->name,
          .path = clean_path(path == nullptr ? "" : path),
          .blob = blob};
}

std::map<std::string, std::string> PackagePool::mirrors() const {
  std::map<std::string, std::string> mirrors;
  for (const PackageIndex& index : indexes_) {
    mirrors[index.archive] = without_credentials(index.mirror);
  }
  return mirrors;
}

}  // namespace cudaimg
