#include "debian/solve.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "debian/control.h"
#include "debian/package_pool.h"
#include "rootfs/system.h"

namespace cudaimg {
namespace {

class IdQueue {
 public:
  IdQueue() { queue_init(&queue_); }
  IdQueue(const IdQueue&) = delete;
  IdQueue& operator=(const IdQueue&) = delete;
  ~IdQueue() { queue_free(&queue_); }

  Queue* get() { return &queue_; }
  std::vector<Id> items() const { return {queue_.elements, queue_.elements + queue_.count}; }

 private:
  Queue queue_{};
};

std::string version_of(const PackagePool& pool, Id package) {
  return pool_id2str(pool.get(), pool_id2solvable(pool.get(), package)->evr);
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
                         did_you_mean(name, pool.names()));
    }
    throw LocatedError(request.where, fmt::format("several packages provide `{}`", name),
                       "use one of: " + join({names.begin(), names.end()}, ", "));
  }
  if (version.empty()) return found;
  Strings versions;
  for (const Id id : found) versions.push_back(version_of(pool, id));
  std::erase_if(found, [&](Id id) { return version_of(pool, id) != version; });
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
    IdQueue dependencies;
    solvable_lookup_deparray(pool_id2solvable(pool_.get(), package), SOLVABLE_REQUIRES,
                             dependencies.get(), pre_depends ? 1 : -1);
    std::vector<Id> needed;
    for (const Id dependency : dependencies.items()) {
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

DebianSolver::DebianSolver(const DebianRelease& release, Workspace& workspace)
    : release_(&release),
      system_(release.name),
      pool_(std::make_unique<PackagePool>(sources_of(release), "", workspace)) {}

DebianSolver::DebianSolver(const Root& base, Workspace& workspace)
    : system_("the base's archive"),
      pool_(std::make_unique<PackagePool>(sources_in(base), read_or_empty(base, kDpkgStatus),
                                          workspace)) {}

DebianSolver::~DebianSolver() = default;

DebPins DebianSolver::solve(const Wanted& wanted, bool with_python, const DebPins& keep) const {
  const PackagePool& pool = *pool_;
  IdQueue jobs;
  const auto install = [&](const Strings& names, Id flags) {
    for (const std::string& name : names) {
      queue_push2(jobs.get(), SOLVER_INSTALL | SOLVER_SOLVABLE_NAME | flags,
                  pool_str2id(pool.get(), name.c_str(), 1));
    }
  };
  Strings core;
  if (release_ != nullptr) {
    core = pool.essential_names();
    core.insert(core.end(), release_->core.begin(), release_->core.end());
    install(core, 0);
    install(release_->packages, 0);
    if (with_python) install(release_->python, 0);
  } else if (with_python) {
    install({"python3"}, 0);
    install(DebianRecipe::get().python_companions, SOLVER_WEAK);
  }
  for (const Located<std::string>& request : wanted) {
    IdQueue choices;
    for (const Id id : candidates(pool, system_, request)) queue_push(choices.get(), id);
    queue_push2(jobs.get(), SOLVER_INSTALL | SOLVER_SOLVABLE_ONE_OF,
                pool_queuetowhatprovides(pool.get(), choices.get()));
  }
  for (const auto& [name, pin] : keep.packages) {
    for (const Id id : pool.named(name)) {
      if (version_of(pool, id) != pin.version ||
          pool_id2solvable(pool.get(), id)->repo == pool.get()->installed)
        continue;
      // Of two copies of one version, the later job wins.
      queue_insert2(jobs.get(), pool.pin(id).archive == pin.archive ? jobs.get()->count : 0,
                    SOLVER_FAVOR | SOLVER_SOLVABLE, id);
    }
  }

  const std::vector<Id> chosen = run_solver(pool, jobs);
  const Steps steps(pool, chosen, core);
  DebPins pins{.mirrors = pool.mirrors(), .packages = {}};
  for (const Id id : chosen) {
    DebPin pin = pool.pin(id);
    pin.step = steps.of(id);
    pins.packages.emplace(pool.name_of(id), pin);
  }
  return pins;
}

std::optional<Version> DebianSolver::newest_version(const std::string& name) const {
  const std::vector<Id> found = pool_->named(name);
  if (found.empty()) return std::nullopt;
  const std::string version = version_of(*pool_, found.front());
  return Version::leading(version.substr(version.find(':') + 1));
}

DebPins DebianSolver::pin_alone(const Strings& names) const {
  DebPins pins{.mirrors = pool_->mirrors(), .packages = {}};
  for (const std::string& name : names) {
    const std::vector<Id> found = pool_->named(name);
    if (found.empty()) throw Error(fmt::format("{} has no `{}`", system_, name));
    pins.packages.emplace(name, pool_->pin(found.front()));
  }
  return pins;
}

}  // namespace cudaimg
