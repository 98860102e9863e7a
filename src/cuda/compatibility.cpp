#include "cuda/compatibility.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <set>

#include "cuda/catalogue.h"

namespace cudaimg {
namespace {

/// "CUDA 12.0 to 12.9" for the releases that satisfy `fits`; empty if none does.
std::string releases_where(const std::function<bool(const Version&)>& fits) {
  Strings found;
  for (const auto& [release, architectures] : CudaCatalogue::get().releases) {
    if (fits(release)) found.push_back(release.str());
  }
  if (found.empty()) return {};
  return "CUDA " + found.front() + (found.size() > 1 ? " to " + found.back() : "");
}

std::string or_use(const std::string& alternative) {
  return alternative.empty() ? "" : ", or use " + alternative;
}

bool supports(const Version& cuda, Architecture gpu) {
  const CudaCatalogue& catalogue = CudaCatalogue::get();
  if (catalogue.integrated.contains(gpu))
    return cuda >= catalogue.integrated.at(gpu).first(cuda.size());
  return std::ranges::count(catalogue.architectures_of(cuda), gpu) > 0;
}

void check_known(const CudaRequest& request, const Version& cuda) {
  if (CudaCatalogue::get().covers(cuda)) return;
  Strings known;
  for (const auto& [release, gpus] : CudaCatalogue::get().releases) known.push_back(release.str());
  const std::string advice = "use one of: " + join(known, ", ");
  if (!request.version) {
    throw InvalidInput(
        fmt::format("the base or the `pip` packages bring CUDA {}, which is not supported",
                    cuda.str()),
        "set `cuda:`, and " + advice);
  }
  throw LocatedError(request.version->where, fmt::format("CUDA {} is not available", cuda.str()),
                     advice);
}

void check_cudnn(const Located<Version>& cudnn, const Version& cuda) {
  const CudaCatalogue& catalogue = CudaCatalogue::get();
  const auto has_build = [&](const Version& release) {
    return cudnn.value >= catalogue.major_of(release).cudnn.first(cudnn.value.size()) &&
           cudnn.value.first(2) <= catalogue.newest_cudnn(release);
  };
  if (has_build(cuda)) return;
  throw LocatedError(
      cudnn.where, fmt::format("cuDNN {} has no build for CUDA {}", cudnn.value.str(), cuda.str()),
      fmt::format(
          "use cuDNN {} {}{}", catalogue.major_of(cuda).cudnn.str(),
          catalogue.from_conda(cuda) ? "to " + catalogue.newest_cudnn(cuda).str() : "or newer",
          or_use(releases_where(has_build))));
}

void check_driver(const Located<Version>& driver, const Version& cuda) {
  const auto runs = [&](const Version& release) {
    return driver.value >= CudaCatalogue::get().oldest_driver(release);
  };
  if (runs(cuda)) return;
  throw LocatedError(
      driver.where,
      fmt::format("CUDA {} does not run on driver {}", cuda.str(), driver.value.str()),
      fmt::format("use driver {} or newer{}", CudaCatalogue::get().oldest_driver(cuda).str(),
                  or_use(releases_where(runs))));
}

void check_gpu(const Located<Architecture>& gpu, const CudaRequest& request, const Version& cuda) {
  const CudaCatalogue& catalogue = CudaCatalogue::get();
  const bool beyond_catalogue = cuda.first(2) > catalogue.releases.rbegin()->first &&
                                gpu.value > catalogue.architectures_of(cuda).front();
  if (!supports(cuda, gpu.value) && !beyond_catalogue) {
    Strings names;
    for (const Architecture known : catalogue.architectures_of(cuda)) names.push_back(known.str());
    const auto fits = [&](const Version& release) { return supports(release, gpu.value); };
    throw LocatedError(gpu.where,
                       fmt::format("CUDA {} cannot compile for {}", cuda.str(), gpu.value.str()),
                       "use one of " + join(names, ", ") + or_use(releases_where(fits)));
  }
  if (request.cudnn && request.cudnn->value >= catalogue.cudnn_cutoff &&
      gpu.value < catalogue.cudnn_cutoff_architecture) {
    throw LocatedError(
        request.cudnn->where,
        fmt::format("cuDNN {} does not run on {}", request.cudnn->value.str(), gpu.value.str()),
        fmt::format("use a cuDNN older than {}", catalogue.cudnn_cutoff.str()));
  }
}

}  // namespace

void check_compatibility(const CudaRequest& request, const Version& cuda) {
  check_known(request, cuda);
  if (request.cudnn) check_cudnn(*request.cudnn, cuda);
  if (request.driver) check_driver(*request.driver, cuda);
  for (const Located<Architecture>& gpu : request.gpus) check_gpu(gpu, request, cuda);
}

bool needs_older_cudnn(const CudaRequest& request) {
  return std::ranges::any_of(request.gpus, [](const Located<Architecture>& gpu) {
    return gpu.value < CudaCatalogue::get().cudnn_cutoff_architecture;
  });
}

std::vector<Architecture> target_architectures(const CudaRequest& request, const Version& cuda,
                                               const std::optional<Version>& cudnn) {
  const CudaCatalogue& catalogue = CudaCatalogue::get();
  std::set<Architecture> chosen;
  for (const Located<Architecture>& gpu : request.gpus) chosen.insert(gpu.value);
  if (chosen.empty()) {
    const bool new_cudnn = cudnn && *cudnn >= catalogue.cudnn_cutoff;
    for (const Architecture gpu : catalogue.architectures_of(cuda)) {
      if (!new_cudnn || gpu >= catalogue.cudnn_cutoff_architecture) chosen.insert(gpu);
    }
  }
  return {chosen.begin(), chosen.end()};
}

}  // namespace cudaimg
