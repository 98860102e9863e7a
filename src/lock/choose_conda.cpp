#include "lock/choose_conda.h"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>

#include "conda/package.h"
#include "conda/solve.h"
#include "cuda/catalogue.h"
#include "python/names.h"

namespace cudaimg {
namespace {

WheelVersions distributions_in(const CondaSolution& solution, Workspace& workspace) {
  WheelVersions found;
  std::mutex mutex;
  parallel_for(solution.python_packages.size(), Workspace::kConnections, [&](size_t i) {
    for (const std::string& distribution :
         CondaPackage(solution.pins.at(solution.python_packages[i]), workspace).distributions()) {
      const auto [name, version] = cut(distribution, '-');
      const std::lock_guard lock(mutex);
      found[normalize_package_name(name)] = version;
    }
  });
  return found;
}

}  // namespace

CondaChoice choose_conda(const Spec& spec, const std::optional<Version>& base_python,
                         const Version& glibc, const FilePins& previous, Workspace& workspace) {
  const CudaCatalogue& catalogue = CudaCatalogue::get();
  // /opt/venv has a pip of its own.
  CondaQuery query{.specs = spec.conda,
                   .keep = previous,
                   .glibc = glibc,
                   .platform = spec.platform,
                   .provided = {"pip"}};
  if (spec.python) {
    const bool in_base = base_python && base_python->starts_with(spec.python->value);
    (in_base ? query.pinned : query.specs).push_back("python=" + spec.python->value.str());
  } else if (spec.needs_python() && !base_python) {
    query.specs.push_back("python=" + DebianRecipe::get().releases.back().python_version.str());
  }
  if (query.specs.empty()) return {{}, spec.cuda};
  if (spec.cuda.cudnn) query.pinned.push_back("cudnn=" + spec.cuda.cudnn->value.first(1).str());
  if (spec.cuda.version) {
    query.cuda = spec.cuda.version->value.first(2);
    query.pinned.push_back((catalogue.from_conda(*query.cuda) ? "cudatoolkit=" : "cuda-version=") +
                           query.cuda->str());
    query.provided.emplace_back("cudatoolkit");
    for (const auto& [package, library] : catalogue.conda_libraries)
      query.provided.push_back(package);
  }
  std::vector<CondaQuery> attempts = {query};
  if (!spec.python && base_python && !previous.contains("python")) {
    attempts.push_back(query);
    attempts[0].pinned.push_back("python=" + base_python->first(2).str());
  }
  const CondaSolution solution = first_success(
      attempts, [&](const CondaQuery& attempt) { return solve_conda(attempt, workspace); });
  for (const char* name : {"cuda-version", "cudatoolkit"}) {
    if (spec.cuda.version || !solution.pins.contains(name)) continue;
    const std::string version = Version::leading(solution.pins.at(name).version).first(2).str();
    throw InvalidInput(
        fmt::format("the `conda` packages bring CUDA {}, and the spec names none", version),
        fmt::format("add `cuda: {}`, or another version", version));
  }

  CondaChoice choice{solution.pins, spec.cuda, distributions_in(solution, workspace)};
  for (const std::string& package : solution.needed_of_provided) {
    const auto library = catalogue.conda_libraries.find(package);
    if (library == catalogue.conda_libraries.end()) continue;
    if (library->second != "cudnn") {
      choice.cuda.libraries.push_back(library->second);
    } else if (!choice.cuda.cudnn) {
      throw LocatedError(
          spec.cuda.version->where, "the `conda` packages need cuDNN",
          fmt::format("add `cudnn: {}`",
                      std::min(catalogue.newest_cudnn(*query.cuda), catalogue.majors.back().cudnn)
                          .field(0)));
    }
  }
  return choice;
}

}  // namespace cudaimg
