#include "init/settle.h"

#include <fmt/core.h>

#include <algorithm>

#include "cuda/catalogue.h"
#include "init/knowledge.h"
#include "init/requirements.h"

namespace cudaimg {
namespace {

/// Whether some release of Python `minor` satisfies `specifiers`.
bool allows(const std::string& specifiers, const Version& minor) {
  return std::ranges::all_of(split(specifiers, ","), [&](const std::string& specifier) {
    const Strings parts = match(specifier, R"(\s*([<>=!~]*)\s*(\d{1,4}(?:\.\d{1,4})*)(.*))");
    if (parts.empty()) return true;
    const std::string& relation = parts[1];
    const Version bound = Version::leading(parts[2]);
    if (relation == "<") return minor < bound;
    if (relation == "<=") return minor <= bound;
    if (relation == "!=") return bound.size() > 2 || minor != bound;
    if (relation.starts_with('>') || (relation == "~=" && bound.size() < 3))
      return minor >= bound.first(2);
    return minor.starts_with(bound.first(2));
  });
}

/// How many releases lie between `python` and the nearest that `specifiers` allow.
int distance(const std::string& specifiers, const Version& python) {
  constexpr int kFar = 12;
  for (int steps = 0; steps < kFar; ++steps) {
    for (const int minor : {python.field(1) - steps, python.field(1) + steps}) {
      if (allows(specifiers, {python.field(0), minor})) return steps;
    }
  }
  return kFar;
}

bool is_base(const std::string& text, const fs::path& directory) {
  try {
    parse_base(text, directory);
    return true;
  } catch (const InvalidInput&) {
    return false;
  }
}

void choose_base(Draft& draft) {
  auto& [base, where] = draft.base;
  if (draft.base_is_fixed && is_base(base, draft.spec.directory)) {
    draft.note(where,
               fmt::format("`{}` stays the base, with any CUDA and Python that it has", base));
    draft.spec.cuda.version.reset();
    draft.spec.cuda.cudnn.reset();
    return;
  }
  draft.base_is_fixed = false;
  if (const DebianRelease* release = DebianRecipe::get().find(replace_all(base, "-slim", ""))) {
    base = release->name;
  }
  const std::string wanted = draft.python ? draft.python->value : "";
  const auto cost = [&](const auto& choice) {
    const std::string& name = choice.first;
    return std::tuple(distance(wanted, choice.second), name != draft.base.value,
                      cut(name, ':').first != cut(draft.base.value, ':').first,
                      name != known().default_base);
  };
  const auto& [chosen, python] = *std::ranges::min_element(known().bases, {}, cost);
  if (!base.empty() && base != chosen) {
    draft.note(where, fmt::format("{} becomes {}{}: check the names under `packages`", base, chosen,
                                  wanted.empty() ? "" : ", for its Python"));
  }
  if (draft.python && distance(wanted, python) > 0) {
    draft.note(draft.python->where,
               fmt::format("no base has Python {}: the nearest is {}", wanted, python.str()));
  }
  base = chosen;
  if (draft.uses_python) draft.spec.python = {python, {}};
}

/// What the Python packages say about CUDA.
struct Demands {
  bool torch = false;
  bool framework = false;
  std::optional<Located<Version>> exact;  ///< The release that a package is built for.
  std::optional<Located<Version>> some;   ///< One that suits a package which brings none.
};

/// The CUDA that a requirement or an index names: 12.1 for "+cu121", 12 for "cupy-cuda12x".
std::optional<Version> named_cuda(const std::string& text) {
  const Strings parts = match(text, R"(.*[-+/\[]cu(?:da)?(1\d)(\d?)(?!\d).*)");
  if (parts.empty()) return std::nullopt;
  return Version::leading(parts[1] + "." + parts[2]);
}

std::optional<Version> torch_cuda(const std::string& requirement) {
  const Strings pin = match(requirement, R"(torch\s*==\s*(\d\.\d{1,4})(?![^+]*\+).*)");
  if (pin.empty()) return std::nullopt;
  const Version release = Version::leading(pin[1]);
  const auto found = known().torch.lower_bound(release);
  return found == known().torch.end() ? known().torch.rbegin()->second : found->second;
}

Demands read_demands(Draft& draft) {
  const CudaCatalogue& catalogue = CudaCatalogue::get();
  const auto& kinds = known().python_packages;
  const auto names_release = [](const Located<std::string>& line) {
    return named_cuda(line.value).value_or(Version()).size() > 1;
  };
  const bool own_build = std::ranges::any_of(draft.requirements, names_release);
  Demands demands;
  for (const auto& [text, where] : draft.requirements) {
    const std::string name = requirement_name(text);
    demands.torch |= kinds.bring_torch(name);
    demands.framework |=
        demands.torch || !match(text, R"(.*\[(and-)?cuda(\d+(.pip)?)?\].*)").empty();
    draft.spec.cuda.nvcc |= kinds.need_nvcc(name);
    if (kinds.need_cudnn(name) && !draft.spec.cuda.cudnn) draft.want_cudnn("", where);
    if (kinds.need_cuda(name) && !demands.some) demands.some = {known().default_cuda, where};

    auto cuda = named_cuda(text);
    if (!cuda && !own_build) cuda = torch_cuda(text);
    if (!cuda) continue;
    if (!catalogue.covers(*cuda)) {
      draft.note(where, fmt::format(
                            "`{}` is for a CUDA before {}, so it will not lock: choose a newer one",
                            text, catalogue.releases.begin()->first.str()));
    } else if (cuda->size() > 1) {
      demands.exact = {*cuda, where};
    } else {
      demands.some = {known().default_cuda.starts_with(*cuda) ? known().default_cuda : *cuda,
                      where};
    }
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

void choose_version(const Demands& demands, Draft& draft) {
  CudaRequest& cuda = draft.spec.cuda;
  if (!cuda.version) {
    const bool needed =
        cuda.nvcc || !cuda.gpus.empty() ||
        (!demands.framework && (cuda.cudnn || draft.toolkit != Draft::Toolkit::minimal));
    if (needed || demands.some) cuda.version = demands.exact ? demands.exact : demands.some;
    if (needed && !cuda.version) cuda.version = {known().default_cuda, {}};
    return;
  }
  auto& [version, where] = *cuda.version;
  const Version chosen =
      demands.exact ? demands.exact->value : nearest_cuda(version, demands.torch);
  if (chosen != version) {
    draft.note(where, fmt::format("CUDA {} becomes {}, {}", version.str(), chosen.str(),
                                  CudaCatalogue::get().covers(version)
                                      ? "which the `pip` packages are built for"
                                      : "since cudaimg does not have it"));
  }
  version = chosen;
}

void choose_cudnn(const Demands& demands, Draft& draft) {
  CudaRequest& cuda = draft.spec.cuda;
  if (!cuda.cudnn) return;
  auto& [version, where] = *cuda.cudnn;
  if (demands.framework || !cuda.version) {
    draft.leave_out(where, "cudnn", "the `pip` packages bring their own");
    cuda.cudnn.reset();
    return;
  }
  const Version oldest = CudaCatalogue::get().major_of(cuda.version->value).cudnn.first(1);
  if (version >= oldest) return;
  draft.note(where, fmt::format("cuDNN {} becomes {}, the oldest for this CUDA", version.str(),
                                oldest.str()));
  version = oldest;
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

/// Compilers stay in the image only where its steps, or its user, will run them.
void choose_compilers(Draft& draft) {
  Spec& spec = draft.spec;
  const bool compiles = !draft.uses_python || std::ranges::any_of(spec.run, [](const Step& step) {
    return known().commands.compile(replace_all(step.command.value, " && ", "\n"));
  });
  if (draft.toolkit == Draft::Toolkit::devel) spec.cuda.nvcc |= compiles;
  if (compiles || spec.cuda.nvcc) return;
  if (draft.toolkit == Draft::Toolkit::devel) {
    draft.leave_out(draft.toolkit_where, "nvcc",
                    "source packages get one anyway; `cuda.nvcc` keeps it in the image");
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
  choose_base(draft);
  if (draft.base_is_fixed) return;
  const Demands demands = read_demands(draft);
  choose_compilers(draft);
  choose_version(demands, draft);
  choose_cudnn(demands, draft);
  CudaRequest& cuda = draft.spec.cuda;
  if (cuda.version) choose_gpus(cuda.version->value, draft);
  if (draft.toolkit != Draft::Toolkit::minimal && !demands.framework) cuda.libraries = {"all"};
}

}  // namespace cudaimg
