#include "init/base_image.h"

#include <fmt/core.h>

#include "cuda/catalogue.h"
#include "init/knowledge.h"

namespace cudaimg {
namespace {

bool is_base(const std::string& text, const fs::path& directory) {
  try {
    parse_base(text, directory);
    return true;
  } catch (const InvalidInput&) {
    return false;
  }
}

/// `base`, or else the newest Debian with a g++ that the CUDA's nvcc accepts.
std::string with_compiler_for(const Version& cuda, const std::string& base) {
  const int newest = CudaCatalogue::get().newest_gcc(cuda);
  const auto& oldest = known().oldest_gcc;
  if (!oldest.contains(base) || oldest.at(base) <= newest) return base;
  std::string found = base;
  for (const auto& [release, gcc] : oldest) {
    if (gcc <= newest) found = release;
  }
  return found;
}

}  // namespace

void start_from(const std::string& image, const Location& where, DockerStage& stage) {
  Draft& draft = stage.draft;
  const std::string name = replace_all(
      replace_all(std::string(cut(image, '@').first), "docker.io/", ""), "library/", "");
  const Strings cuda = match(name, R"((?:.*/)?nvidia/cuda(?:gl)?(?::([\d.]*)(.*))?)");
  draft.base = {name, where};
  if (!cuda.empty()) {
    draft.want_cuda(cuda[1], where);
    stage.variables["CUDA_VERSION"] = cuda[1];
    draft.toolkit_where = where;
    draft.base.value.clear();
    for (const std::string& part : split(cuda[2], "-")) {
      if (part.starts_with("cudnn")) {
        draft.want_cudnn(part.substr(5), where);
      } else if (part == "runtime" || part == "devel") {
        draft.toolkit = part == "devel" ? Draft::Toolkit::devel : Draft::Toolkit::runtime;
      } else if (part != "base") {
        draft.base.value = replace_all(part, "ubuntu", "ubuntu:");
      }
    }
  } else if (name.starts_with("python:")) {
    draft.want_python(name.substr(7), where);
    const Strings codename = match(name, R"(.*-(?!slim)([a-z]+))");
    draft.base.value = codename.empty() ? "" : "debian:" + codename[1];
  } else if (known().conda_images(name)) {
    draft.uses_python = true;
  } else if (match(name, "(ubuntu|debian)(:.*)?|scratch").empty() &&
             is_base(image, draft.spec.directory)) {
    draft.base.value = image;
    draft.base_is_fixed = true;
    draft.base_has_conda = true;
  }
}

void choose_base(Draft& draft) {
  auto& [base, where] = draft.base;
  std::string chosen = known().default_base;
  if (const DebianRelease* release = DebianRecipe::get().find(cut(base, '-').first)) {
    chosen = base = release->name;
  } else if (base.starts_with("ubuntu") && is_base(base, draft.spec.directory)) {
    chosen = base;
  }
  const auto& cuda = draft.spec.cuda.version;
  const std::string fitting = cuda ? with_compiler_for(cuda->value, chosen) : chosen;
  if (!base.empty() && base != fitting) {
    draft.note(where,
               fmt::format("{} becomes {}{}: check the names under `packages`", base, fitting,
                           fitting == chosen ? "" : ", for a g++ that its CUDA accepts"));
  }
  base = fitting;
}

}  // namespace cudaimg
