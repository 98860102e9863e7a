#include "cuda/in_base.h"

#include <fmt/core.h>

#include "cuda/catalogue.h"
#include "cuda/home.h"
#include "rootfs/system.h"

namespace cudaimg {
namespace {

/// The longest version in the names of a library's files: 9.10.2 for libcudnn.so.9.10.2.
std::optional<Version> library_version(const Root& root, const std::string& library) {
  const std::string prefix = "lib" + library + ".so.";
  std::optional<Version> found;
  for (const std::string& directory :
       {kCudaHome + "/lib64", glibc_directory(root, platform_of(root))}) {
    std::error_code absent;
    for (const fs::directory_entry& file : fs::directory_iterator(root.locate(directory), absent)) {
      const std::string name = lowercase(file.path().filename().native());
      const auto version =
          name.starts_with(prefix) ? Version::parse(name.substr(prefix.size())) : std::nullopt;
      if (version && (!found || version->size() > found->size())) found = version;
    }
  }
  return found;
}

}  // namespace

std::optional<BaseCuda> find_base_cuda(const Root& root) {
  if (!root.has(kCudaHome)) return std::nullopt;
  std::optional<Version> version = library_version(root, "cudart");
  if (!version) throw InvalidInput(fmt::format("its /{} has no libcudart", kCudaHome));
  // A wheel's file names give only the major version.
  const Strings stated = match(read_or_empty(root, kCudaHome + "/version.json").substr(0, 200),
                               R"re([^]*?"version" ?: "(\d+\.\d+)[^]*)re");
  if (version->size() < 2 && !stated.empty()) version = Version::leading(stated[1]);
  return BaseCuda{version->first(2), library_version(root, "cudnn"),
                  library_version(root, "nvrtc").has_value()};
}

void check_base_cuda(const BaseCuda& cuda, const Root& root, const CudaRequest& request) {
  const std::string remedy =
      "ask for what the base has, or use a base without CUDA, such as debian:12";
  if (request.version && !cuda.version.starts_with(request.version->value.first(2))) {
    throw LocatedError(
        request.version->where,
        fmt::format("the base has CUDA {}, and an image holds only one", cuda.version.str()),
        remedy);
  }
  if (request.cudnn && !(cuda.cudnn && cuda.cudnn->starts_with(request.cudnn->value))) {
    throw LocatedError(request.cudnn->where,
                       fmt::format("the base has its own CUDA, with {}",
                                   cuda.cudnn ? "cuDNN " + cuda.cudnn->str() : "no cuDNN"),
                       remedy);
  }
  if (request.nvcc && !root.has(kCudaHome + "/bin/nvcc"))
    throw LocatedError(request.version->where, "the base has its own CUDA, without nvcc", remedy);
  if (!request.version || request.libraries == CudaCatalogue::get().default_libraries) return;
  for (const std::string& library : request.libraries) {
    if (library_version(root, library)) continue;
    throw LocatedError(request.version->where,
                       fmt::format("the base has its own CUDA, without lib{}", library), remedy);
  }
}

}  // namespace cudaimg
