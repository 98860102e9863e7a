#include "os/solver.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "os/kernel_driver.h"
#include "os/package_pool.h"

namespace cudaimg {
namespace {

/// Those of one archive, or all.
Strings package_names(const PackagePool& pool, const std::string& archive = {}) {
  Strings names;
  for (const Id id : pool.all()) {
    if (archive.empty() || archive == pool.at(id)->repo->name) names.push_back(pool.name_of(id));
  }
  return names;
}

/// The packages of which any one satisfies `request`.
std::vector<Id> candidates(const PackagePool& pool, const std::string& system,
                           const Located<std::string>& request) {
  const auto [name_part, version_part] = cut(request.value, '=');
  const std::string name(name_part);
  const std::string version(version_part);
  std::vector<Id> found = pool.named(name);
  if (found.empty()) {
    const Id provided = pool_str2id(pool.get(), name.c_str(), 0);
    if (provided != 0 && version.empty()) found = pool.providers(provided);
    std::set<std::string> names;
    for (const Id id : found) names.insert(pool.name_of(id));
    if (names.size() == 1) return found;
    if (names.empty()) {
      throw LocatedError(request.where, fmt::format("{} has no package `{}`", system, name),
                         did_you_mean(name, package_names(pool)));
    }
    throw LocatedError(request.where, fmt::format("several packages provide `{}`", name),
                       "use one of: " + join({names.begin(), names.end()}, ", "));
  }
  if (version.empty()) return found;
  Strings versions;
  for (const Id id : found) versions.push_back(pool.version_of(id));
  std::erase_if(found, [&](Id id) { return pool.version_of(id) != version; });
  if (found.empty()) {
    throw LocatedError(request.where, fmt::format("{} has no `{}` {}", system, name, version),
                       "it has " + join(versions, ", "));
  }
  return found;
}

/// Returns the packages that are new.
std::vector<Id> run_solver(const PackagePool& pool, IdQueue& jobs) {
  const Handle<Solver, solver_free> solver(solver_create(pool.get()));
  solver_set_flag(solver.get(), SOLVER_FLAG_IGNORE_RECOMMENDED, 1);
  solver_set_flag(solver.get(), SOLVER_FLAG_ALLOW_VENDORCHANGE, 1);
  if (const int count = solver_solve(solver.get(), jobs.get()); count > 0) {
    std::string problems;
    for (Id problem = 1; problem <= count; ++problem) {
      problems += fmt::format("{}\n", solver_problem2str(solver.get(), problem));
    }
    throw InvalidInput("the packages cannot be installed together:" + last_lines(problems, 10));
  }
  const Handle<Transaction, transaction_free> transaction(solver_create_transaction(solver.get()));
  IdQueue installed;
  queue_truncate(installed.get(), transaction_installedresult(transaction.get(), installed.get()));
  return installed.items();
}

/// As apt does, prefers a package to one that can take its place, such as libelogind0.
void disfavour_replacements(const PackagePool& pool, IdQueue& jobs) {
  for (const Id id : pool.all()) {
    IdQueue conflicts;
    solvable_lookup_idarray(pool.at(id), SOLVABLE_CONFLICTS, conflicts.get());
    for (const Id name : conflicts.items()) {
      if (ISRELDEP(name) || name == pool.at(id)->name || pool.is_installed(id)) continue;
      const std::vector<Id> providers = pool.providers(name);
      if (std::ranges::count(providers, id) > 0 &&
          std::ranges::any_of(providers, [&](Id other) { return pool.at(other)->name == name; }))
        queue_push2(jobs.get(), SOLVER_DISFAVOR | SOLVER_SOLVABLE, id);
    }
  }
}

/// Prefers the versions in `keep`, unless a repository of higher priority has the package.
void favour(const PackagePool& pool, const OsPins& keep, IdQueue& jobs) {
  const auto priority = [&](Id id) { return pool.at(id)->repo->priority; };
  for (const auto& [name, pin] : keep.packages) {
    const std::vector<Id> found = pool.named(name);
    for (const Id id : found) {
      if (pool.version_of(id) != pin.version || pool.is_installed(id) ||
          priority(id) < priority(std::ranges::max(found, {}, priority)))
        continue;
      // Of two copies of one version, the later job wins.
      queue_insert2(jobs.get(), pool.pin(id).archive == pin.archive ? jobs.get()->count : 0,
                    SOLVER_FAVOR | SOLVER_SOLVABLE, id);
    }
  }
}

}  // namespace

OsSolver::OsSolver(PackageFormat format, Platform platform, std::string system)
    : system_(std::move(system)), pool_(std::make_unique<PackagePool>(format, platform)) {}

OsSolver::~OsSolver() = default;

PackageFormat OsSolver::format() const {
  return pool().origins().format;
}

OsPins OsSolver::solve(const Wanted& wanted, bool with_python, const OsPins& keep) const {
  IdQueue jobs;
  const auto install = [&](const Strings& names, Id flags) {
    for (const std::string& name : names) {
      queue_push2(jobs.get(), SOLVER_INSTALL | SOLVER_SOLVABLE_NAME | flags,
                  pool_str2id(pool().get(), name.c_str(), 1));
    }
  };
  const Basics unasked = basics(with_python);
  install(unasked.required, 0);
  install(unasked.where_available, SOLVER_WEAK);
  const std::set<Id> drivers = packages_with_driver(pool());
  for (const Id id : drivers) queue_push2(jobs.get(), SOLVER_LOCK | SOLVER_SOLVABLE, id);
  for (const Located<std::string>& request : wanted) {
    const std::vector<Id> found = candidates(pool(), system_, request);
    if (drivers.contains(found.front())) {
      const std::string name = pool().name_of(found.front());
      throw LocatedError(request.where,
                         fmt::format("`{}` would install NVIDIA's kernel driver", name),
                         driver_free_advice(name, pool()));
    }
    IdQueue choices;
    for (const Id id : found) queue_push(choices.get(), id);
    queue_push2(jobs.get(), SOLVER_INSTALL | SOLVER_SOLVABLE_ONE_OF,
                pool_queuetowhatprovides(pool().get(), choices.get()));
  }
  disfavour_replacements(pool(), jobs);
  favour(pool(), keep, jobs);

  const std::vector<Id> chosen = run_solver(pool(), jobs);
  OsPins pins = pool().origins();
  for (const Id id : chosen) pins.packages.emplace(pool().name_of(id), pool().pin(id));
  order(chosen, pins);
  return pins;
}

Strings OsSolver::names_in(const std::string& archive) const {
  return package_names(pool(), archive);
}

std::optional<Version> OsSolver::newest_version(const std::string& name) const {
  const std::vector<Id> found = pool_->named(name);
  if (found.empty()) return std::nullopt;
  const std::string version = pool_->version_of(found.front());
  return Version::leading(version.substr(version.find(':') + 1));
}

OsPins OsSolver::pin_alone(const Strings& names) const {
  OsPins pins = pool_->origins();
  for (const std::string& name : names) {
    const std::vector<Id> found = pool_->named(name);
    if (found.empty()) throw Error(fmt::format("{} has no `{}`", system_, name));
    pins.packages.emplace(name, pool_->pin(found.front()));
  }
  return pins;
}

}  // namespace cudaimg
