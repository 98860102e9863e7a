// Frameworks that are built for the CPU, or for another CUDA or cuDNN, or that lack a compiler.

#include <fmt/core.h>

#include <algorithm>

#include "check/knowledge.h"
#include "check/rules.h"

namespace cudaimg {
namespace {

/// An installed framework.
struct Build {
  const Knowledge::Framework& framework;
  const InstalledPackage& package;
  std::string file;  ///< Where it says how it was built.
  Bytes text;

  std::string str() const {
    return fmt::format("`{}` {} (/{})", package.name, package.version,
                       text.empty() ? package.site : file);
  }

  bool is_cpu_only() const {
    const auto is_marked = [&](const std::string& mark) { return text.find(mark) != Bytes::npos; };
    return matches(framework.cpu, package.name) || package.version.ends_with("+cpu") ||
           std::ranges::any_of(framework.cpu_marks, is_marked);
  }

  /// From its file, its version, its name, or else NVIDIA's wheels that it requires.
  std::optional<int> cuda_major() const {
    Strings clues = split(text, "\n");
    clues.insert(clues.end(), {package.version, package.name});
    for (const auto& [name, requirement] : package.requirements) {
      if (name.starts_with("nvidia-")) clues.push_back(name);
    }
    for (const std::string& clue : clues) {
      const Strings found =
          match(clue, R"((?:cuda\b.*= ['"]|.*cuda_version\W+|.*[-+]cu(?:da)?)(1\d).*)");
      if (!found.empty()) return std::stoi(found[1]);
    }
    return std::nullopt;
  }
};

std::vector<Build> find_builds(const ImageView& image) {
  std::vector<Build> builds;
  for (const Knowledge::Framework& framework : Knowledge::get().frameworks) {
    for (const InstalledPackage& package : image.packages()) {
      if (!package.is_python() || !matches(framework.packages, package.name)) continue;
      const std::string file = package.site + "/" + framework.file;
      builds.push_back({framework, package, file, image.read(file)});
    }
  }
  return builds;
}

void check_cuda_major(const Build& build, const Subject& subject, Findings& findings) {
  const auto major = build.cuda_major();
  if (!major || subject.cudas.contains(*major)) return;
  const int present = subject.cuda_major();
  findings.push_back(
      {"cuda-mismatch", Severity::error,
       fmt::format("{} is built for CUDA {}, and the image has CUDA {}", build.str(), *major,
                   present),
       fmt::format("set `cuda: {}`, or name the package's build for CUDA {} in `pip`", *major,
                   present)});
}

/// cuDNN runs programs that were built for an older minor version, but not for a newer one.
void check_cudnn(const Build& build, const ImageView& image, Findings& findings) {
  const auto requirement = build.package.requirements.lower_bound("nvidia-cudnn");
  if (requirement == build.package.requirements.end()) return;
  const Strings least =
      match(requirement->second, R"(nvidia.cudnn[^;]*?[=>~]= ?(\d{1,9}\.\d{1,9}).*)");
  if (least.empty()) return;
  const Version wanted = Version::leading(least[1]);
  const Binary* newest = nullptr;
  for (const Binary* library : image.libraries(fmt::format("libcudnn.so.{}", wanted.field(0)))) {
    const Version version = Subject::version_of(*library);
    if (version.size() == 0 || version >= wanted) return;
    if (newest == nullptr || version > Subject::version_of(*newest)) newest = library;
  }
  if (newest == nullptr) return;
  findings.push_back(
      {"old-cudnn", Severity::error,
       fmt::format("{} is built for cuDNN {}, and {} is {}", build.str(), wanted.str(),
                   newest->str(), Subject::version_of(*newest).str()),
       fmt::format("set `cudnn: {}`, or use an older `{}`", wanted.str(), build.package.name)});
}

/// Triton compiles a Python extension for each kernel's launch.
void check_triton(const Subject& subject, Findings& findings) {
  const InstalledPackage* triton = subject.image.python_package("triton");
  if (triton == nullptr) triton = subject.image.python_package("pytorch-triton");
  if (triton == nullptr) return;
  Strings compilers = {"gcc", "clang"};
  if (subject.env.contains("CC")) compilers = {std::string(cut(subject.env.at("CC"), ' ').first)};
  if (std::ranges::any_of(compilers, [&](const auto& name) { return subject.find_on_path(name); }))
    return;
  findings.push_back(
      {"no-c-compiler", Severity::warning,
       fmt::format("`{}` (/{}/triton) finds no C compiler, so torch.compile fails on a GPU",
                   triton->name, triton->site),
       "add `gcc`, `libc6-dev` and `python3-dev` to `packages`"});
}

}  // namespace

void check_frameworks(const Subject& subject, Findings& findings) {
  // Without CUDA, the CPU is what the image is for.
  if (subject.cudas.empty()) return;
  const std::vector<Build> builds = find_builds(subject.image);
  // Beside a framework that has the GPU, another is often there for its data loaders.
  const bool gpu_is_used = !std::ranges::all_of(builds, &Build::is_cpu_only);
  for (const Build& build : builds) {
    const Knowledge::Framework& framework = build.framework;
    if (!build.is_cpu_only()) {
      check_cuda_major(build, subject, findings);
      check_cudnn(build, subject.image, findings);
    } else if (!framework.id.empty() && subject.image.python_package(framework.plugin) == nullptr) {
      findings.push_back(
          {framework.id,
           gpu_is_used || framework.often_on_cpu ? Severity::warning : Severity::error,
           fmt::format("{} is built for the CPU only", build.str()),
           replace_all(framework.remedy, "{major}", std::to_string(subject.cuda_major()))});
    }
  }
  check_triton(subject, findings);
}

}  // namespace cudaimg
