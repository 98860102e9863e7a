#include "lock/choose_wheels.h"

#include <fmt/core.h>

#include <algorithm>

#include "cuda/catalogue.h"
#include "cuda/wheels.h"

namespace cudaimg {
namespace {

using Resolution = WheelSource::Resolution;

/// `free` is how the lines resolve when CUDA is left open.
Resolution resolve_for_cuda(const Strings& lines, const CudaRequest& cuda, const Resolution& free,
                            const WheelVersions& keep, const WheelSource& source) {
  const auto query_for = [&](const WheelVersions& present, const WheelVersions& preferred) {
    Strings requirements = wheel_requirements(cuda, present);
    requirements.insert(requirements.begin(), lines.begin(), lines.end());
    for (const std::string& framework : CudaCatalogue::get().frameworks) {
      if (free.versions.contains(framework)) requirements.push_back(framework);
    }
    return WheelSource::Query{.requirements = requirements,
                              .constraints = cuda_constraints(cuda, present),
                              .keep = preferred,
                              .for_image = true};
  };
  const WheelSource::Query first = query_for({}, keep);
  Resolution result = cuda.version || !first.constraints.empty() ? source.resolve(first) : free;
  // What the first answer holds can call for more requirements and constraints.
  const WheelSource::Query second = query_for(result.versions, result.versions);
  if (second.requirements != first.requirements || second.constraints != first.constraints)
    result = source.resolve(second);

  for (const std::string& lost : result.missing_extras) {
    if (lost.starts_with("cuda-toolkit[") || std::ranges::count(free.missing_extras, lost) > 0)
      continue;
    throw InvalidInput(fmt::format("only releases from before `{}` existed fit", lost));
  }
  check_one_cuda(result.versions);
  return result;
}

/// The known releases for which the lines resolve, with any cuDNN.
Strings fitting_releases(const Strings& lines, const CudaRequest& cuda, const Resolution& free,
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
  const Resolution free =
      lines.empty() ? Resolution()
                    : source.resolve({.requirements = lines, .keep = keep, .for_image = true});
  try {
    return source.pin(resolve_for_cuda(lines, cuda, free, keep, source), previous);
  } catch (const InvalidInput&) {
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
