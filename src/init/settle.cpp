#include "init/settle.h"

#include <fmt/core.h>

#include <algorithm>

#include "conda/solve.h"
#include "cuda/catalogue.h"
#include "cuda/toolchain.h"
#include "init/base_image.h"
#include "init/knowledge.h"
#include "init/requirements.h"
#include "python/names.h"
#include "python/specifiers.h"

namespace cudaimg {
namespace {

/// The release nearest to `usual` that `specifiers` allow.
std::optional<Version> nearest_python(const std::string& specifiers, const Version& usual) {
  constexpr int kFar = 20;
  for (int steps = 0; steps < kFar; ++steps) {
    for (const int minor : {usual.field(1) - steps, usual.field(1) + steps}) {
      const Version python{usual.field(0), minor};
      if (python >= kOldestPython && allows_python(specifiers, python)) return python;
    }
  }
  return std::nullopt;
}

void choose_python(Draft& draft) {
  Spec& spec = draft.spec;
  const DebianRelease* own = DebianRecipe::get().find(draft.base.value);
  const Version& usual =
      (own != nullptr ? own : DebianRecipe::get().find(known().default_base))->python_version;
  if (draft.python) {
    const auto& [wanted, where] = *draft.python;
    const auto found = nearest_python(wanted, usual);
    if (!found) {
      draft.note(where, fmt::format("Python {} becomes {}, the oldest that cudaimg has", wanted,
                                    kOldestPython.str()));
    }
    spec.python = {found.value_or(kOldestPython), where};
  } else if (draft.uses_python && own != nullptr && spec.conda.empty()) {
    spec.python = {usual, {}};
  } else if (draft.uses_python && !spec.needs_python()) {
    spec.python = {usual.first(1), {}};
  }
}

/// What the packages say about CUDA.
struct Demands {
  bool torch = false;
  bool framework = false;  ///< Whether a `pip` package brings CUDA and cuDNN.
  bool conda_cudnn = false;
  std::optional<Located<std::string>> old_torch;  ///< A pin of one that has CUDA inside.
  std::optional<Located<Version>> exact;          ///< The release that a package is built for.
  std::optional<Located<Version>> some;           ///< One that suits a package which brings none.
};

/// The CUDA that a requirement or an index names: 12.1 for "+cu121", 12 for "cupy-cuda12x".
std::optional<Version> named_cuda(const std::string& text) {
  const Strings parts = match(text, R"(.*[-+/\[]cu(?:da)?(9|1\d)(\d?)(?!\d).*)");
  if (parts.empty()) return std::nullopt;
  return Version::leading(parts[1] + "." + parts[2]);
}

/// The release that a requirement pins torch to, unless it also names a build.
std::optional<Version> pinned_torch(const std::string& requirement) {
  const Strings pin = match(requirement, R"(torch\s*==\s*(\d\.\d{1,4})(?![^+]*\+).*)");
  if (pin.empty()) return std::nullopt;
  return Version::leading(pin[1]);
}

/// An old CUDA's rules differ by release, so a major version stands for its last.
Version release_of(const Version& cuda) {
  const CudaCatalogue& catalogue = CudaCatalogue::get();
  if (cuda.size() > 1 || !catalogue.covers(cuda) || !catalogue.from_conda(cuda)) return cuda;
  return std::prev(catalogue.releases.lower_bound({cuda.field(0) + 1}))->first;
}

void read_build(const Located<std::string>& line, bool own_build, Demands& demands) {
  auto cuda = named_cuda(line.value);
  if (const auto torch = pinned_torch(line.value); torch && !own_build) {
    const auto next = known().torch.upper_bound(*torch);
    if (next == known().torch.begin()) {
      demands.old_torch = line;
    } else {
      cuda = std::prev(next)->second;
    }
  }
  if (!cuda || !CudaCatalogue::get().covers(*cuda)) return;
  const Version& usual = known().default_cuda;
  (cuda->size() > 1 ? demands.exact : demands.some) = {usual.starts_with(*cuda) ? usual : *cuda,
                                                       line.where};
}

Demands read_demands(Draft& draft) {
  const auto& kinds = known().python_packages;
  const auto names_release = [](const Located<std::string>& line) {
    return named_cuda(line.value).value_or(Version()).size() > 1;
  };
  const bool own_build = std::ranges::any_of(draft.requirements, names_release);
  Demands demands;
  for (const auto& [text, where] : draft.requirements) {
    const std::string name = required_package(text);
    demands.torch |= kinds.bring_torch(name);
    demands.framework |=
        demands.torch || !match(text, R"(.*\[(and-)?cuda(\d+(.pip)?)?\].*)").empty();
    draft.spec.cuda.nvcc |= kinds.need_nvcc(name);
    if (kinds.need_cudnn(name) && !draft.spec.cuda.cudnn) draft.want_cudnn("", where);
    if (kinds.need_cuda(name) && !demands.some) demands.some = {known().default_cuda, where};
    read_build({text, where}, own_build, demands);
  }
  for (const std::string& package : draft.spec.conda) {
    const std::string name = conda_name(package);
    demands.conda_cudnn |= known().conda_packages.use_cudnn(name);
    const bool on_gpu = known().conda_packages.need_cuda(name)
                            ? package.find("cpu") == std::string::npos
                            : !match(package, ".*[= ].*cuda.*").empty();
    if (on_gpu && !demands.some) demands.some = {known().default_cuda, {}};
  }
  return demands;
}

/// The nearest release to `wanted` that the catalogue has, and that torch is built for if need be.
Version nearest_cuda(const Version& wanted, bool torch) {
  const CudaCatalogue& catalogue = CudaCatalogue::get();
  std::set<Version> choices;
  for (const auto& [release, cuda] : known().torch) {
    if (torch && catalogue.covers(cuda)) choices.insert(cuda);
  }
  for (const auto& [release, gpus] : catalogue.releases) {
    if (!torch) choices.insert(release);
  }
  if (catalogue.covers(wanted) && (!torch || wanted.size() == 1)) return wanted;
  const auto number = [](const Version& version) {
    return version.field(0) * 100 + version.field(1);
  };
  return std::ranges::min(choices, {}, [&](const Version& choice) {
    return std::abs(number(choice) - number(wanted));
  });
}

void change_cuda(const Version& chosen, const std::string& reason, Draft& draft) {
  auto& cuda = draft.spec.cuda.version;
  if (!cuda || cuda->value == chosen) return;
  draft.note(cuda->where,
             fmt::format("CUDA {} becomes {}, {}", cuda->value.str(), chosen.str(), reason));
  cuda->value = chosen;
}

void choose_version(const Demands& demands, Draft& draft) {
  CudaRequest& cuda = draft.spec.cuda;
  if (!cuda.version) {
    const bool needed = cuda.nvcc || !cuda.gpus.empty() ||
                        (!demands.framework &&
                         (cuda.cudnn || demands.exact || draft.toolkit != Draft::Toolkit::minimal));
    if (needed || demands.some) cuda.version = demands.exact ? demands.exact : demands.some;
    if (needed && !cuda.version) cuda.version = {known().default_cuda, {}};
  } else if (demands.exact) {
    change_cuda(demands.exact->value, "which the `pip` packages are built for", draft);
  } else {
    const Version wanted = cuda.version->value;
    change_cuda(nearest_cuda(wanted, demands.torch && !demands.old_torch),
                CudaCatalogue::get().covers(wanted) ? "which the `pip` packages are built for"
                                                    : "since cudaimg does not have it",
                draft);
  }
  if (!cuda.version) return;
  cuda.version->value = release_of(cuda.version->value);
  if (!demands.old_torch) return;
  const auto& [pin, where] = *demands.old_torch;
  if (!CudaCatalogue::get().from_conda(cuda.version->value)) {
    if (cuda.version->where.file.empty()) cuda.version->where = where;
    change_cuda(release_of({11}), fmt::format("the newest that goes with `{}`", pin), draft);
  }
  draft.note(
      where,
      fmt::format("`{}` has a CUDA of its own inside: PyTorch's index has other builds", pin));
}

/// Where there is no nvcc, a later release of the same major version runs the same programs.
void find_nvcc(Draft& draft) {
  CudaRequest& cuda = draft.spec.cuda;
  const bool in_stage = draft.stage_has_nvcc && !draft.spec.build.run.empty();
  if (!cuda.version || has_nvcc(cuda.version->value)) return;
  const auto [version, where] = *cuda.version;
  if (!cuda.nvcc && !in_stage) return;
  for (const auto& [release, gpus] : CudaCatalogue::get().releases) {
    if (release.starts_with(version.first(1)) && has_nvcc(release))
      return change_cuda(release, "the first that cudaimg has nvcc for", draft);
  }
  cuda.nvcc = false;
  draft.leave_out(
      where, "nvcc",
      fmt::format("cudaimg has none for CUDA {}, so use a `base` that has it", version.str()));
}

void choose_cudnn(const Demands& demands, Draft& draft) {
  CudaRequest& cuda = draft.spec.cuda;
  if (cuda.version && !cuda.cudnn && demands.conda_cudnn) draft.want_cudnn("", {});
  if (!cuda.cudnn) return;
  auto& [version, where] = *cuda.cudnn;
  if (!cuda.version || (demands.framework && !demands.conda_cudnn)) {
    draft.leave_out(where, "cudnn", "the `pip` packages bring their own");
    cuda.cudnn.reset();
    return;
  }
  const CudaCatalogue& catalogue = CudaCatalogue::get();
  const Version& release = cuda.version->value;
  const Version oldest = catalogue.major_of(release).cudnn.first(1);
  if (version.size() == 0)
    version = catalogue.from_conda(release) ? oldest : catalogue.majors.back().cudnn.first(1);
  const Version chosen = std::clamp(version, oldest, catalogue.newest_cudnn(release).first(1));
  if (chosen != version) {
    draft.note(where, fmt::format("cuDNN {} becomes {}, the nearest for this CUDA", version.str(),
                                  chosen.str()));
  }
  version = chosen;
}

void choose_gpus(const Version& cuda, Draft& draft) {
  const CudaCatalogue& catalogue = CudaCatalogue::get();
  const auto& cudnn = draft.spec.cuda.cudnn;
  std::erase_if(draft.spec.cuda.gpus, [&](const Located<Architecture>& gpu) {
    const bool fits = std::ranges::count(catalogue.architectures_of(cuda), gpu.value) > 0 &&
                      (!cudnn || cudnn->value < catalogue.cudnn_cutoff ||
                       gpu.value >= catalogue.cudnn_cutoff_architecture);
    if (!fits) {
      draft.leave_out(gpu.where, gpu.value.str(),
                      "CUDA " + cuda.str() + " has no such x86-64 target");
    }
    return !fits;
  });
}

void choose_libraries(const Version& cuda, Draft& draft) {
  using enum Draft::Toolkit;
  const CudaCatalogue& catalogue = CudaCatalogue::get();
  // An old CUDA comes whole anyway.
  if (draft.toolkit == minimal || catalogue.from_conda(cuda)) return;
  draft.spec.cuda.libraries = draft.toolkit == runtime ? known().runtime_libraries : Strings{"all"};
  const auto is_nccl = [](const Located<std::string>& line) {
    return required_package(line.value).starts_with("nvidia-nccl");
  };
  if (draft.toolkit == libraries || std::ranges::any_of(draft.requirements, is_nccl)) return;
  draft.leave_out(draft.toolkit_where, "NCCL",
                  fmt::format("for several GPUs, add nvidia-nccl-cu{} to `pip`", cuda.field(0)));
}

/// Compilers stay in the image only where its steps, or its user, will run them.
void choose_compilers(Draft& draft) {
  Spec& spec = draft.spec;
  const bool compiles = !draft.uses_python || std::ranges::any_of(spec.run, [](const Step& step) {
    return known().commands.compile(replace_all(step.command.value, " && ", "\n"));
  });
  if (draft.toolkit == Draft::Toolkit::devel) spec.cuda.nvcc |= compiles;
  if (compiles || spec.cuda.nvcc) return;
  if (draft.toolkit == Draft::Toolkit::devel) {
    const bool supplied = !spec.cuda.version || has_nvcc(spec.cuda.version->value);
    draft.leave_out(draft.toolkit_where, "nvcc",
                    supplied
                        ? "source packages get one anyway; `cuda.nvcc` keeps it in the image"
                        : "if a source package needs it, use a newer CUDA or a `base` that has it");
  }
  std::erase_if(spec.packages, [&](const Located<std::string>& package) {
    const bool needless = known().os_packages.compilers(package.value);
    if (needless)
      draft.leave_out(package.where, package.value, "add it if the program compiles as it runs");
    return needless;
  });
}

}  // namespace

void settle(Draft& draft) {
  CudaRequest& cuda = draft.spec.cuda;
  if (draft.base_is_fixed) {
    draft.note(
        draft.base.where,
        fmt::format("`{}` stays the base, with any CUDA and Python that it has", draft.base.value));
    cuda.version.reset();
    cuda.cudnn.reset();
    return;
  }
  const Demands demands = read_demands(draft);
  choose_compilers(draft);
  choose_version(demands, draft);
  find_nvcc(draft);
  choose_cudnn(demands, draft);
  choose_base(draft);
  choose_python(draft);
  if (!cuda.version) return;
  choose_gpus(cuda.version->value, draft);
  if (!demands.framework) choose_libraries(cuda.version->value, draft);
}

}  // namespace cudaimg
