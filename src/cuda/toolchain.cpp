#include "cuda/toolchain.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/embedded.h"
#include "conda/package.h"
#include "conda/solve.h"
#include "cuda/catalogue.h"
#include "cuda/home.h"

namespace cudaimg {

namespace {

/// This glibc declares sinpi and cospi too, as noexcept, and CUDA 12's declarations must agree.
const Version kPiFunctionsFrom{2, 41};

std::string with_glibc_declarations(std::string header) {
  for (const std::string call :
       {" sinpi(double x)", " cospi(double x)", " sinpif(float x)", " cospif(float x)"}) {
    header = replace_all(std::move(header), call + ";", call + " __THROW;");
  }
  return header;
}

}  // namespace

FilePins pin_nvcc(const Version& cuda, const Version& glibc, Workspace& workspace) {
  const CudaCatalogue& catalogue = CudaCatalogue::get();
  if (!catalogue.major_of(cuda).conda) return {};
  Strings specs = catalogue.conda_request;
  for (std::string& spec : specs) spec += "=" + cuda.first(2).str();
  FilePins pins =
      with_context(fmt::format("cannot find nvcc {}, which has no wheel", cuda.first(2).str()),
                   [&] { return solve_conda({.specs = specs, .glibc = glibc}, workspace).pins; });
  std::erase_if(pins, [&](const auto& pin) {
    return std::ranges::count(catalogue.conda_compiler, pin.first) == 0;
  });
  return pins;
}

void read_nvcc(const FilePins& pins, const Version& glibc, Workspace& workspace,
               const EntrySink& sink) {
  pass_on({.path = kCudaHome + "/bin/nvcc.profile"}, embedded("stage/nvcc.profile"), sink);
  for (const auto& [name, pin] : pins) {
    CondaPackage(pin, workspace).read([&](Entry entry, const Content& content) {
      const Strings parts =
          match(entry.path, "targets/[^/]+/(?:(include/.+)|lib/([^/]+))|((?:bin|nvvm)/.+)");
      if (parts.empty() || entry.path == "bin/nvcc.profile") return;
      entry.path = fmt::format("{}/{}{}{}", kCudaHome, parts[1],
                               parts[2].empty() ? "" : "lib64/" + parts[2], parts[3]);
      if (name_of(entry.path) != "math_functions.h" || glibc < kPiFunctionsFrom)
        return sink(entry, content);
      pass_on(entry, with_glibc_declarations(read_all(content)), sink);
    });
  }
}

Environment architecture_variables(const std::vector<Architecture>& gpus) {
  const auto listed = [&](const char* form, const char* separator) {
    Strings items;
    for (const Architecture gpu : gpus)
      items.push_back(
          fmt::format(fmt::runtime(form), gpu.number, gpu.number / 10, gpu.number % 10));
    return join(items, separator);
  };
  const int last = gpus.back().number;
  return {{"CUDAARCHS", fmt::format("{};{}-virtual", listed("{0}-real", ";"), last)},
          {"CUDA_ARCHITECTURES", listed("{0}", ";")},
          {"CUPY_NVCC_GENERATE_CODE", listed("arch=compute_{0},code=sm_{0}", ";")},
          {"FLASH_ATTN_CUDA_ARCHS", listed("{0}", ";")},
          {"FORCE_CUDA", "1"},
          {"NVCC_GENCODE", fmt::format("{0} -gencode=arch=compute_{1},code=compute_{1}",
                                       listed("-gencode=arch=compute_{0},code=sm_{0}", " "), last)},
          {"TCNN_CUDA_ARCHITECTURES", listed("{0}", ";")},
          {"TORCH_CUDA_ARCH_LIST", listed("{1}.{2}", ";") + "+PTX"}};
}

}  // namespace cudaimg
