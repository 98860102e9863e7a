#include "lock/choose_wheels.h"

#include <fmt/core.h>

#include <algorithm>
#include <future>

#include "cuda/catalogue.h"
#include "cuda/wheels.h"

namespace cudaimg {
namespace {

using Resolution = WheelSource::Resolution;

/// How the lines resolve when CUDA is left open. uv works on both questions at once.
using FreeResolution = std::shared_future<Resolution>;

Resolution resolve_for_cuda(Strings lines, const CudaRequest& cuda, const FreeResolution& free,
                            const WheelVersions& keep, const WheelSource& source) {
  const auto query_for = [&](const WheelVersions& present, const WheelVersions& preferred) {
    Strings requirements = wheel_requirements(cuda, present);
    requirements.insert(requirements.begin(), lines.begin(), lines.end());
    return WheelSource::Query{.requirements = requirements,
                              .constraints = cuda_constraints(cuda, present),
                              .keep = preferred,
                              .for_image = true};
  };
  Resolution result = cuda.version || !cuda_constraints(cuda, {}).empty()
                          ? source.resolve(query_for({}, keep))
                          : free.get();
  // Going back to a release from before a package needed its framework is no way to fit.
  Strings frameworks = CudaCatalogue::get().frameworks;
  std::erase_if(frameworks, [&](auto& name) { return !free.get().versions.contains(name); });
  lines.insert(lines.end(), frameworks.begin(), frameworks.end());
  const WheelSource::Query first = query_for({}, keep);
  if (!std::ranges::all_of(frameworks, [&](auto& name) { return result.versions.contains(name); }))
    result = source.resolve(first);
  // What the first answer holds can call for more requirements and constraints.
  const WheelSource::Query second = query_for(result.versions, result.versions);
  if (second.constraints != first.constraints) {
    result = source.resolve(second);
  } else if (second.requirements != first.requirements) {
    result = source.resolve_with_files(second);
  }

  for (const std::string& lost : result.missing_extras) {
    if (lost.starts_with("cuda-toolkit[") ||
        std::ranges::count(free.get().missing_extras, lost) > 0)
      continue;
    throw InvalidInput(fmt::format("only releases from before `{}` existed fit", lost));
  }
  check_one_cuda(result.versions);
  return result;
}

/// The known releases for which the lines resolve, with any cuDNN.
Strings fitting_releases(const Strings& lines, const CudaRequest& cuda, const FreeResolution& free,
                         const WheelSource& source) {
  Strings releases;
  for (const auto& [release, architectures] : CudaCatalogue::get().releases) {
    if (!CudaCatalogue::get().from_conda(release)) releases.push_back(release.str());
  }
  parallel_for(releases.size(), Workspace::kConnections, [&](size_t i) {
    CudaRequest other = cuda;
    other.version = {Version::leading(releases[i]), {}};
    other.cudnn.reset();
    try {
      resolve_for_cuda(lines, other, free, {}, source);
    } catch (const Error&) {
      releases[i].clear();
    }
  });
  std::erase(releases, "");
  return releases;
}

}  // namespace

WheelSource::Pins choose_wheels(const Strings& lines, const CudaRequest& cuda,
                                const WheelPins& previous, const WheelSource& source) {
  const WheelVersions keep = versions_of(previous);
  const FreeResolution free = std::async(std::launch::async, [&] {
    return lines.empty() ? Resolution()
                         : source.resolve({.requirements = lines, .keep = keep, .for_image = true});
  });
  try {
    return source.pin(resolve_for_cuda(lines, cuda, free, keep, source), previous);
  } catch (const InvalidInput&) {
    free.get();  // If this fails too, CUDA is not the cause.
    if (!cuda.version || lines.empty()) throw;
    const Strings fitting = fitting_releases(lines, cuda, free, source);
    const std::string version = cuda.version->value.str();
    const std::string hint =
        std::ranges::count(fitting, version) > 0 && cuda.cudnn ? "leave `cudnn:` to the packages"
        : fitting.empty()
            ? ""
            : fmt::format(
                  "they fit CUDA {}; other builds may be on an index that `pip.indexes` adds",
                  join(fitting, ", "));
    std::throw_with_nested(
        LocatedError(cuda.version->where,
                     fmt::format("no build of the `pip` packages fits CUDA {}{}", version,
                                 cuda.cudnn ? " with cuDNN " + cuda.cudnn->value.str() : ""),
                     hint));
  }
}

}  // namespace cudaimg
