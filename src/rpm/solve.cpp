#include "rpm/solve.h"

#include <fmt/core.h>

#include "os/package_pool.h"
#include "rootfs/system.h"
#include "rpm/metadata.h"
#include "rpm/modules.h"
#include "sandbox/stage.h"

namespace cudaimg {
namespace {

/// A line for each package, and then one for each of its dependencies and files. The database's
/// format varies with the release, so the base's own rpm reads it.
std::string list_installed(std::span<const Layer> layers, Workspace& workspace) {
  const std::string format =
      "N %{NAME} %|EPOCH?{%{EPOCH}:}|%{VERSION}-%{RELEASE} %{ARCH}\n[P %{PROVIDENEVRS}\n]"
      "[R %{REQUIRENEVRS}\n][C %{CONFLICTNEVRS}\n][O %{OBSOLETENEVRS}\n][F %{FILENAMES}\n]";
  Stage stage(layers, workspace);
  stage.run(
      {.title = "the base's rpm",
       .arguments = {"sh", "-c", "rpm --query --all --queryformat \"$0\" >/installed", format}});
  return read_or_empty(stage.root(), "installed");
}

/// From "NAME", "NAME >= VERSION" or "(A if B)".
Id parse_dependency(Pool* pool, const std::string& text) {
  if (text.starts_with('(')) return pool_parserpmrichdep(pool, text.c_str());
  const Strings words = split(text, " ");
  if (words.size() != 3) return pool_str2id(pool, text.c_str(), 1);
  const auto flag = [&](char sign, int value) {
    return words[1].find(sign) == std::string::npos ? 0 : value;
  };
  return pool_rel2id(pool, pool_str2id(pool, words[0].c_str(), 1),
                     pool_str2id(pool, words[2].c_str(), 1),
                     flag('<', REL_LT) | flag('=', REL_EQ) | flag('>', REL_GT), 1);
}

void add_installed(const PackagePool& pool, const std::string& listing) {
  static const std::map<char, Id> kinds = {{'P', SOLVABLE_PROVIDES},
                                           {'R', SOLVABLE_REQUIRES},
                                           {'C', SOLVABLE_CONFLICTS},
                                           {'O', SOLVABLE_OBSOLETES},
                                           {'F', SOLVABLE_PROVIDES}};
  const auto id_of = [&](const std::string& text) {
    return pool_str2id(pool.get(), text.c_str(), 1);
  };
  Repo* repo = pool.add_installed();
  Solvable* package = nullptr;
  for (const std::string& line : split(listing, "\n")) {
    const std::string text(cut(line, ' ').second);
    if (line[0] == 'N') {
      const Strings words = split(text, " ");
      package = words.size() != 3 || words[0] == "gpg-pubkey" ? nullptr
                                                              : pool.at(repo_add_solvable(repo));
      if (package == nullptr) continue;
      package->name = id_of(words[0]);
      package->evr = id_of(words[1].starts_with("0:") ? words[1].substr(2) : words[1]);
      package->arch = id_of(words[2]);
    } else if (package != nullptr && kinds.contains(line[0]) && !text.starts_with("rpmlib(")) {
      const Id dependency = line[0] == 'F' ? id_of(text) : parse_dependency(pool.get(), text);
      if (dependency != 0) solvable_add_deparray(package, kinds.at(line[0]), dependency, 0);
    }
  }
  repo_internalize(repo);
}

}  // namespace

RpmSolver::RpmSolver(const Root& base, std::span<const Layer> layers, const OsRepositories& more,
                     Workspace& workspace)
    : OsSolver(PackageFormat::rpm, platform_of(base), "the base's archive") {
  Strings module_lists;
  std::map<Repo*, bool> overrides;
  for (const RpmSource& source : rpm_sources(base, more, workspace)) {
    with_context(fmt::format("cannot read the repository `{}`", source.name), [&] {
      if (source.signed_packages && source.keys.empty()) throw Error("the base has no key for it");
      const RpmMetadata metadata = read_metadata(source, workspace);
      const auto parse = [&](Repo* repo) {
        read_into(repo, metadata.packages.read(workspace),
                  [&](FILE* file) { return repo_add_rpmmd(repo, file, nullptr, 0); });
      };
      Repo* repo = pool().add({source.name, metadata.mirror, source.priority,
                               source.signed_packages ? source.keys : ""},
                              metadata.packages.blob.digest, workspace.cache(), parse);
      overrides[repo] = source.overrides_modules;
      if (metadata.modules) module_lists.push_back(metadata.modules->read(workspace));
    });
  }
  const ModuleFilter modules(module_lists, base);
  for (const Id id : pool().all()) {
    Repo* repo = pool().at(id)->repo;
    if (modules.hides(pool().name_of(id), pool().version_of(id), overrides[repo]))
      repo_free_solvable(repo, id, 0);
  }
  add_installed(pool(), list_installed(layers, workspace));
  pool().seal();
}

}  // namespace cudaimg
