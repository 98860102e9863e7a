#include "cuda/toolchain.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/embedded.h"
#include "conda/package.h"
#include "conda/solve.h"
#include "cuda/catalogue.h"
#include "cuda/home.h"
#include "files/file_set.h"
#include "net/url.h"

namespace cudaimg {
namespace {

/// This glibc declares sinpi and cospi too, as noexcept, and CUDA 12's declarations must agree.
const Version kPiFunctionsFrom{2, 41};

std::string with_glibc_declarations(std::string header) {
  for (const char* call :
       {"sinpi(double x)", "cospi(double x)", "sinpif(float x)", "cospif(float x)"}) {
    header = replace_all(std::move(header), fmt::format(" {};", call),
                         fmt::format(" {} __THROW;", call));
  }
  return header;
}

FilePins pin_conda(const Strings& specs, const Strings& kept, const FilePins& previous,
                   const WheelTarget& target, Workspace& workspace) {
  // conda's old toolkits ask for a driver's version, which any will do for.
  FilePins pins = solve_conda({.specs = specs,
                               .keep = previous,
                               .glibc = target.glibc,
                               .platform = target.platform,
                               .cuda = Version{99}},
                              workspace)
                      .pins;
  std::erase_if(pins, [&](const auto& pin) {
    return std::ranges::count(
               kept, replace_all(pin.first, fmt::format("_{}", target.platform->conda), "")) == 0;
  });
  return pins;
}

std::optional<std::string> archived_release(const Version& cuda) {
  for (const std::string& release : CudaCatalogue::get().archives.releases) {
    if (Version::leading(release).starts_with(cuda.first(2))) return release;
  }
  return std::nullopt;
}

FilePins pin_archives(const std::string& release, const Strings& libraries, Platform platform,
                      Workspace& workspace) {
  const CudaCatalogue& catalogue = CudaCatalogue::get();
  std::string mirror = environment(catalogue.archives.variable.c_str());
  if (mirror.empty()) mirror = catalogue.archives.url;
  workspace.http().add_login(mirror);
  const std::string url =
      url_resolve(mirror + (mirror.ends_with('/') ? "" : "/"), "redistrib_" + release + ".json");
  const nlohmann::json manifest = nlohmann::json::parse(workspace.http().get(url));
  Strings components = catalogue.archives.compiler;
  for (const auto& [package, library] : catalogue.conda_libraries) {
    if (std::ranges::count(libraries, library) > 0)
      components.push_back(replace_all(package, "-", "_"));
  }
  FilePins pins;
  for (const std::string& name : components) {
    if (!manifest.contains(name)) continue;  // It was split off in a later release.
    if (!manifest.at(name).contains(platform->nvidia)) {
      throw InvalidInput(
          fmt::format("NVIDIA has no `{}` {} for {}", name, release, platform.str()));
    }
    const nlohmann::json& file = manifest.at(name).at(platform->nvidia);
    pins.emplace(name, FilePin{manifest.at(name).at("version"),
                               without_credentials(url_resolve(url, file.at("relative_path")),
                                                   UrlQuery::drop),
                               {Digest::from_hex(file.at("sha256").get<std::string>()),
                                std::stoull(file.at("size").get<std::string>())}});
  }
  return pins;
}

/// The files of a conda package or of one of NVIDIA's archives, under their paths in
/// /usr/local/cuda.
void read_toolkit(const FilePin& pin, Workspace& workspace, const EntrySink& sink) {
  const bool is_archive = pin.source.ends_with(".tar.xz");
  const auto place = [&](std::string_view path) {
    if (is_archive) path = cut(path, '/').second;
    if (path.starts_with("targets/")) path = cut(cut(path, '/').second, '/').second;
    const auto [top, rest] = cut(path, '/');
    const bool library = (top == "lib" || top == "lib64") && rest.find('/') == Bytes::npos &&
                         !rest.starts_with("stubs");
    if (rest.empty() || !(library || top == "include" || top == "bin" || top == "nvvm"))
      return std::string();
    return fmt::format("{}/{}/{}", kCudaHome, library ? "lib64" : top, rest);
  };
  const EntrySink placed = [&](Entry entry, const Content& content) {
    // The links that lead out of a directory serve conda's own layout.
    if (entry.type == EntryType::directory ||
        (entry.type == EntryType::symlink && entry.target.starts_with("..")))
      return;
    entry.path = place(entry.path);
    if (entry.type == EntryType::hard_link) entry.target = place(entry.target);
    if (entry.type == EntryType::file) entry.mode = (entry.mode & 0100U) != 0 ? 0755 : 0644;
    if (!entry.path.empty()) sink(entry, content);
  };
  if (!is_archive) return CondaPackage(pin, workspace).read(placed);
  const auto fetch = [&] {
    return workspace.fetch(pin.blob, {[&] { return pin.source; }}, pin.blob.size);
  };
  with_context(fmt::format("cannot unpack `{}`", name_of(pin.source)),
               [&] { FileSet::archive(pin.blob, fetch).each(placed); });
}

}  // namespace

FilePins pin_runtime(const CudaRequest& request, const FilePins& previous,
                     const WheelTarget& target, Workspace& workspace) {
  Strings specs = {"cudatoolkit=" + request.version->value.str()};
  if (request.cudnn) specs.push_back("cudnn=" + request.cudnn->value.str());
  return pin_conda(specs, CudaCatalogue::get().conda_runtime, previous, target, workspace);
}

bool has_nvcc(const Version& cuda) {
  return CudaCatalogue::get().major_of(cuda).nvcc != CudaCatalogue::Supplier::archives ||
         archived_release(cuda);
}

FilePins pin_nvcc(const Version& cuda, const Strings& headers_of, const FilePins& previous,
                  const WheelTarget& target, Workspace& workspace) {
  const CudaCatalogue& catalogue = CudaCatalogue::get();
  const CudaCatalogue::Supplier supplier = catalogue.major_of(cuda).nvcc;
  if (supplier == CudaCatalogue::Supplier::wheels || !has_nvcc(cuda)) return {};
  return with_context(
      fmt::format("cannot find nvcc {}, which has no wheel", cuda.first(2).str()), [&] {
        if (supplier == CudaCatalogue::Supplier::archives)
          return pin_archives(*archived_release(cuda), headers_of, target.platform, workspace);
        if (!previous.empty() &&
            Version::leading(previous.begin()->second.version).starts_with(cuda.first(2)))
          return previous;
        Strings specs = catalogue.conda_request;
        for (std::string& spec : specs) spec += "=" + cuda.first(2).str();
        return pin_conda(specs, catalogue.conda_compiler, {}, target, workspace);
      });
}

void read_runtime(const FilePin& pin, const Strings& libraries, Workspace& workspace,
                  const EntrySink& sink) {
  read_toolkit(pin, workspace, [&](const Entry& entry, const Content& content) {
    const std::string name =
        replace_all(lowercase(name_of(entry.path)), "libnvtoolsext", "libnvtx");
    const auto is_part_of = [&](const std::string& library) {
      return name.starts_with("lib" + library);
    };
    if (libraries.empty() || std::ranges::any_of(libraries, is_part_of)) sink(entry, content);
  });
}

void read_nvcc(const FilePins& pins, const Version& glibc, Workspace& workspace,
               const EntrySink& sink) {
  pass_on({.path = kCudaHome + "/bin/nvcc.profile"}, embedded("stage/nvcc.profile"), sink);
  for (const auto& item : pins) {
    read_toolkit(item.second, workspace, [&](const Entry& entry, const Content& content) {
      // The image has its shared libraries already, and only the runtime is linked statically.
      const bool library = parent_of(entry.path) == kCudaHome + "/lib64";
      if (library && (!entry.path.ends_with(".a") || item.first.starts_with("lib"))) return;
      if (name_of(entry.path) != "math_functions.h" || glibc < kPiFunctionsFrom)
        return sink(entry, content);
      pass_on(entry, with_glibc_declarations(read_all(content)), sink);
    });
  }
}

Environment architecture_variables(const std::vector<Architecture>& gpus) {
  const auto listed = [&](const char* form, const char* separator) {
    Strings items;
    for (const Architecture gpu : gpus) {
      items.push_back(
          fmt::format(fmt::runtime(form), gpu.number, gpu.number / 10, gpu.number % 10));
    }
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
