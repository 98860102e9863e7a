#include "debian/solve.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <unordered_map>

#include "base/ini.h"
#include "debian/control.h"
#include "debian/index.h"
#include "debian/snapshots.h"
#include "os/package_pool.h"
#include "rootfs/system.h"

namespace cudaimg {
namespace {

Id essential_key(Pool* pool) {
  return pool_str2id(pool, "cudaimg:essential", 1);
}

/// Of `a | b`, apt takes the first, and libsolv takes one that is recommended.
void prefer_first_alternatives(Solvable* package) {
  IdQueue dependencies;
  solvable_lookup_deparray(package, SOLVABLE_REQUIRES, dependencies.get(), 0);
  package->recommends = 0;
  for (const Id dependency : dependencies.items()) {
    if (!ISRELDEP(dependency)) continue;
    const Reldep* choice = GETRELDEP(package->repo->pool, dependency);
    if (choice->flags == REL_OR)
      solvable_add_deparray(package, SOLVABLE_RECOMMENDS, choice->name, 0);
  }
}

void parse_packages(const std::string& text, Repo* repo) {
  read_into(repo, text, [&](FILE* file) { return repo_add_debpackages(repo, file, 0); });

  for (Id id = repo->start; id < repo->end; ++id)
    prefer_first_alternatives(pool_id2solvable(repo->pool, id));

  // libsolv skips the Size and Essential fields.
  std::unordered_map<std::string_view, std::string_view> paragraphs;
  for (const std::string_view paragraph : control_paragraphs(text)) {
    if (const auto hash = control_field(paragraph, "SHA256"); !hash.empty())
      paragraphs.emplace(hash, paragraph);
  }
  Repodata* data = repo_add_repodata(repo, 0);
  for (Id id = repo->start; id < repo->end; ++id) {
    Id type = 0;
    const char* hash = pool_lookup_checksum(repo->pool, id, SOLVABLE_CHECKSUM, &type);
    const std::string_view paragraph = hash == nullptr ? "" : paragraphs[std::string_view(hash)];
    repodata_set_num(data, id, SOLVABLE_DOWNLOADSIZE,
                     parse_number(control_field(paragraph, "Size")).value_or(0));
    if (control_field(paragraph, "Essential") == "yes")
      repodata_set_void(data, id, essential_key(repo->pool));
  }
  repo_internalize(repo);
}

/// `status` is dpkg's list of what is installed already.
void fill(PackagePool& pool, Platform platform, const std::vector<AptSource>& own,
          const OsRepositories& more, const std::string& codename, std::string_view status,
          Workspace& workspace) {
  const std::vector<PackageIndex> indexes =
      find_indexes(with_repositories(own, more, codename), platform, workspace);
  for (const OsRepository& repository : more) {
    for (const std::string& component : repository.components) {
      if (std::ranges::none_of(indexes, [&](const PackageIndex& index) {
            return index.path.starts_with(component + "/");
          })) {
        throw LocatedError(repository.where,
                           fmt::format("the system's archive has no component `{}`", component));
      }
    }
  }
  for (const PackageIndex& index : indexes) {
    pool.add({index.archive, index.mirror, index.priority}, index.blob.digest, workspace.cache(),
             [&](Repo* repo) { parse_packages(read_index(index, workspace), repo); });
    if (!index.snapshot) continue;
    // An archive's suites are published one by one, so the newest tells its state.
    Snapshot& newest = pool.snapshots()[index.archive];
    if (time_of(*index.snapshot) >= time_of(newest)) newest = *index.snapshot;
  }
  std::string installed;
  for (const std::string_view paragraph : installed_paragraphs(status))
    installed.append(paragraph).append("\n\n");
  if (!installed.empty()) parse_packages(installed, pool.add_installed());
  pool.seal();
}

std::string codename_of(const Root& root) {
  IniSection fields = parse_ini(read_or_empty(root, "etc/os-release"), "=")[""];
  return replace_all(fields["VERSION_CODENAME"], "\"", "");
}

/// Gives each chosen package its installation step.
class Steps {
 public:
  Steps(const PackagePool& pool, const std::vector<Id>& chosen, const Strings& core) : pool_(pool) {
    for (const Id id : chosen) steps_[id] = 1;
    std::vector<Id> roots = chosen;
    std::erase_if(roots, [&](Id id) { return std::ranges::count(core, pool.name_of(id)) == 0; });
    for (const Id id : roots) steps_[id] = 0;
    for (const Id id : roots) add_dependencies_to_core(id);
    // Debian forbids cycles through Pre-Depends outside the core; the bound is for a broken
    // archive.
    for (size_t round = 0; round < chosen.size() && raise_steps(); ++round) {
    }
  }

  int of(Id package) const { return steps_.at(package); }

 private:
  /// For each of a package's Depends (or Pre-Depends), the earliest chosen package that meets it.
  std::vector<Id> needs(Id package, bool pre_depends) const {
    std::vector<Id> needed;
    for (const Id dependency : pool_.dependencies(package, pre_depends)) {
      std::vector<Id> providers = pool_.providers(dependency);
      std::erase_if(providers, [&](Id id) { return !steps_.contains(id); });
      if (providers.empty()) continue;
      needed.push_back(std::ranges::min(providers, {}, [&](Id id) { return steps_.at(id); }));
    }
    return needed;
  }

  void add_dependencies_to_core(Id package) {
    for (const bool pre_depends : {true, false}) {
      for (const Id id : needs(package, pre_depends)) {
        if (std::exchange(steps_[id], 0) != 0) add_dependencies_to_core(id);
      }
    }
  }

  bool raise_steps() {
    bool raised = false;
    for (auto& [package, step] : steps_) {
      if (step == 0) continue;
      const int before = step;
      for (const Id id : needs(package, true)) step = std::max(step, steps_.at(id) + 1);
      for (const Id id : needs(package, false)) step = std::max(step, steps_.at(id));
      raised = raised || step != before;
    }
    return raised;
  }

  const PackagePool& pool_;
  std::map<Id, int> steps_;
};

}  // namespace

DebianSolver::DebianSolver(const DebianRelease& release, Platform platform,
                           const OsRepositories& more, Workspace& workspace)
    : OsSolver(PackageFormat::deb, platform, release.name), release_(&release) {
  fill(pool(), platform, sources_of(release), more, release.codename, "", workspace);
}

DebianSolver::DebianSolver(const Root& base, const OsRepositories& more, Workspace& workspace)
    : OsSolver(PackageFormat::deb, platform_of(base), "the base's archive") {
  fill(pool(), platform_of(base), sources_in(base), more, codename_of(base),
       read_or_empty(base, kDpkgStatus), workspace);
}

Strings DebianSolver::core() const {
  if (release_ == nullptr) return {};
  const Id key = essential_key(pool().get());
  std::set<std::string> essential;
  for (const Id id : pool().all()) {
    if (pool_lookup_void(pool().get(), id, key) != 0) essential.insert(pool().name_of(id));
  }
  Strings names(essential.begin(), essential.end());
  names.insert(names.end(), release_->core.begin(), release_->core.end());
  return names;
}

OsSolver::Basics DebianSolver::basics(bool with_python) const {
  if (release_ == nullptr)
    return with_python ? Basics{{"python3"}, DebianRecipe::get().python_companions} : Basics();
  Strings names = core();
  names.insert(names.end(), release_->packages.begin(), release_->packages.end());
  if (with_python) names.insert(names.end(), release_->python.begin(), release_->python.end());
  return {names};
}

void DebianSolver::order(const std::vector<int>& chosen, OsPins& pins) const {
  const Steps steps(pool(), chosen, core());
  for (const Id id : chosen) pins.packages.at(pool().name_of(id)).step = steps.of(id);
}

}  // namespace cudaimg
