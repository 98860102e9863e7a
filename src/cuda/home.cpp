#include "cuda/home.h"

#include <fmt/core.h>

#include "cuda/compatibility.h"
#include "python/venv.h"

namespace cudaimg {

void add_cuda_home(const LockedCuda& cuda, const FileTree& installed, LoaderCache loader,
                   GeneratedFiles& files) {
  const std::string wheels = kSitePackages + "/nvidia/";
  const std::string libraries = kCudaHome + "/lib64";
  std::map<std::string, std::string> unversioned;
  for (const auto& [path, file] : installed.entries()) {
    std::string place = path;
    if (path.starts_with(wheels) && file.type == EntryType::file && !path.ends_with(".py")) {
      // nvidia/COMPONENT/DIRECTORY/REST
      const auto [directory, rest] =
          cut(cut(std::string_view(path).substr(wheels.size()), '/').second, '/');
      if (directory != "lib" && directory != "include" && directory != "bin" && directory != "nvvm")
        continue;
      place = fmt::format("{}/{}/{}", kCudaHome, directory == "lib" ? "lib64" : directory, rest);
      files.link(place, "/" + path);
    }
    const std::string name = name_of(place);
    const size_t extension = name.find(".so");
    if (parent_of(place) != libraries || !name.starts_with("lib") || extension == Bytes::npos)
      continue;
    loader.add("/" + place);
    unversioned.emplace(join({libraries, name.substr(0, extension + 3)}, "/"), name);
  }
  // Wheels cannot hold links, so they lack the names that `-lcudart` looks for.
  for (const auto& [link, target] : unversioned) {
    if (files.items().contains(link) || installed.entries().contains(link)) continue;
    files.link(link, target);
    loader.add("/" + link);
  }
  for (const char* name : {"/bin", "/include", "/lib64"}) files.directory(kCudaHome + name);
  files.link(kCudaHome + "/lib", "lib64");
  files.file(kCudaHome + "/version.json",
             fmt::format("{{\"cuda\": {{\"name\": \"CUDA SDK\", \"version\": \"{}\"}}}}\n",
                         cuda.version.str()));
  // NVIDIA's runtime runs ldconfig when a container starts, which reads this file.
  files.file("etc/ld.so.conf.d/00-cuda.conf",
             fmt::format("/{}\n/{}/lib64\n", libraries, kDriverHome));
  files.file(LoaderCache::kPath, loader.serialize());
}

Environment cuda_environment(const LockedCuda& cuda) {
  return {{"CUDA_HOME", "/" + kCudaHome},
          {"CUDA_PATH", "/" + kCudaHome},
          {"CUDA_VERSION", cuda.version.str()},
          {"NVIDIA_DRIVER_CAPABILITIES", "compute,utility"},
          {"NVIDIA_REQUIRE_CUDA", "cuda>=" + oldest_compatible(cuda.version).str()},
          {"NVIDIA_VISIBLE_DEVICES", "all"}};
}

}  // namespace cudaimg
