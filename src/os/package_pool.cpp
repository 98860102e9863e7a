#include "os/package_pool.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "archive/entry.h"
#include "os/repository.h"

namespace cudaimg {

void read_into(Repo* repo, const std::string& text, const std::function<int(FILE*)>& reader) {
  if (text.empty()) return;
  const Handle<FILE, fclose> file(fmemopen(const_cast<char*>(text.data()), text.size(), "r"));
  if (reader(file.get()) != 0) throw Error(pool_errstr(repo->pool));
}

PackagePool::PackagePool(PackageFormat format, Platform platform)
    : pool_(pool_create()), origins_{format} {
  const bool rpm = format == PackageFormat::rpm;
  pool_setdisttype(get(), rpm ? DISTTYPE_RPM : DISTTYPE_DEB);
  pool_setarchpolicy(get(), rpm ? platform->machine : platform->architecture);
}

Repo* PackagePool::add(const Archive& archive, const Digest& list, const Cache& cache,
                       const std::function<void(Repo*)>& parse) {
  origins_.mirrors[archive.name] =
      archive.name == CudaInstaller::kArchive ? archive.name : without_credentials(archive.mirror);
  if (!archive.keys.empty()) origins_.keys[archive.name] = archive.keys;
  Repo* repo = repo_create(get(), archive.name.c_str());
  repo->priority = archive.priority;
  const Digest key = Digest::of_list({"package list", solv_version, list.str()});
  if (const auto kept = cache.record(key)) {
    read_into(repo, *kept, [&](FILE* file) { return repo_add_solv(repo, file, 0); });
    return repo;
  }
  parse(repo);

  const File parsed = File::in_memory();
  const Handle<FILE, fclose> file(fdopen(dup(parsed.fd()), "w"));
  if (!file || repo_write(repo, file.get()) != 0 || fflush(file.get()) != 0)
    throw_errno("keep the packages of", archive.name);
  cache.add_record(key, parsed.read_all());
  return repo;
}

Repo* PackagePool::add_installed() const {
  pool_set_installed(get(), repo_create(get(), "installed"));
  return get()->installed;
}

void PackagePool::seal() const {
  if (origins_.format == PackageFormat::rpm) pool_addfileprovides(get());
  pool_createwhatprovides(get());
}

std::vector<Id> PackagePool::all() const {
  std::vector<Id> found;
  for (Id id = SYSTEMSOLVABLE + 1; id < get()->nsolvables; ++id) {
    if (at(id)->repo != nullptr) found.push_back(id);
  }
  return found;
}

std::vector<Id> PackagePool::dependencies(Id package, bool early) const {
  IdQueue found;
  solvable_lookup_deparray(at(package), SOLVABLE_REQUIRES, found.get(), early ? 1 : -1);
  return found.items();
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
  std::erase_if(found, [&](Id id) { return at(id)->name != name_id; });
  std::ranges::stable_sort(found, [&](Id a, Id b) {
    return pool_evrcmp(get(), at(a)->evr, at(b)->evr, EVRCMP_COMPARE) > 0;
  });
  return found;
}

OsPin PackagePool::pin(Id package) const {
  Solvable* solvable = at(package);
  Id type = 0;
  const char* hash = solvable_lookup_checksum(solvable, SOLVABLE_CHECKSUM, &type);
  if (type != REPOKEY_TYPE_SHA256) {
    throw Error(fmt::format("the archive gives no SHA-256 for `{}`", name_of(package)));
  }
  const Blob blob{Digest::from_hex(hash), solvable_lookup_num(solvable, SOLVABLE_DOWNLOADSIZE, 0)};
  const char* path = solvable_lookup_location(solvable, nullptr);
  return {.version = version_of(package),
          .archive = solvable->repo->name,
          .path = clean_path(path == nullptr ? "" : path),
          .blob = blob};
}

}  // namespace cudaimg
