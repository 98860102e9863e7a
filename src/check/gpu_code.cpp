// GPU code that cannot run on the GPUs or the driver that the image is for, or is not there.

#include <fmt/core.h>

#include <algorithm>

#include "check/knowledge.h"
#include "check/rules.h"
#include "cuda/catalogue.h"

namespace cudaimg {
namespace {

constexpr int kAnyDriver = INT32_MAX;

int first_driver_for(const GpuCode& code) {
  const std::map<int, int>& drivers = Knowledge::get().ptx_drivers;
  if (code.ptx_version < drivers.begin()->first) return 0;
  const auto found = drivers.lower_bound(code.ptx_version);
  return found == drivers.end() ? drivers.rbegin()->second + 1 : found->second;
}

bool runs_on(const GpuCode& code, Architecture gpu, int driver) {
  for (const auto& [architecture, oldest] : Knowledge::get().gpu_drivers) {
    if (gpu.number >= architecture) driver = std::max(driver, oldest);
  }
  if (gpu.number < code.architecture || driver < first_driver_for(code)) return false;
  if (code.suffix == 'a') return gpu.number == code.architecture;
  return gpu.number / 10 == code.architecture / 10 || (code.ptx_version != 0 && code.suffix == 0);
}

/// The files with GPU code of one package, or one file of none.
struct Unit {
  std::string name;
  std::vector<const Binary*> files;
  bool essential = false;

  /// The largest of the files that cannot run; null if those hardly matter.
  ///
  /// Libraries have kernels for single architectures, and stray ones for architectures that they do
  /// not support. So a file runs if a fair part of its code does, and a unit if most of its files
  /// do.
  const Binary* obstacle(Architecture gpu, int driver) const {
    constexpr uint64_t kStrayShare = 200;
    constexpr uint64_t kMinorShare = 4;
    const Binary* largest = nullptr;
    uint64_t all = 0;
    uint64_t lost = 0;
    for (const Binary* file : files) {
      uint64_t size = 0;
      uint64_t usable = 0;
      for (const GpuCode& code : file->elf->gpu_code) {
        size += code.size;
        if (runs_on(code, gpu, driver)) usable += code.size;
      }
      all += size;
      if (usable * kStrayShare >= size) continue;
      lost += size;
      if (largest == nullptr || file->size > largest->size) largest = file;
    }
    return lost * kMinorShare >= all ? largest : nullptr;
  }
};

/// The most telling come first: essential ones, and of those, the ones that are not NVIDIA's.
std::vector<Unit> find_units(const Subject& subject) {
  std::map<const Binary*, bool> is_essential;
  for (const Load& load : subject.loads) {
    is_essential[load.root] |= load.role != Role::optional;
    for (const Link& link : load.links) is_essential[link.to] |= load.role != Role::optional;
  }
  std::map<std::tuple<bool, bool, std::string>, Unit> units;
  for (const auto& [path, binary] : subject.image.binaries()) {
    if (binary.elf->gpu_code.empty() || !is_essential.contains(&binary)) continue;
    const bool essential =
        is_essential[&binary] && !matches(Knowledge::get().incidental_gpu_code, binary.name());
    const std::string name =
        binary.package == nullptr ? "/" + path : fmt::format("`{}`", binary.package->name);
    units.try_emplace({!essential, binary.is_in_nvidia_wheel(), name}, Unit{name, {}, essential})
        .first->second.files.push_back(&binary);
  }
  std::vector<Unit> sorted;
  sorted.reserve(units.size());
  for (auto& [key, unit] : units) sorted.push_back(std::move(unit));
  return sorted;
}

std::string targets_of(const Binary& file) {
  Strings names;
  for (const GpuCode& code : file.elf->gpu_code) {
    if (std::ranges::count(names, code.str()) == 0) names.push_back(code.str());
  }
  return join(names, ", ");
}

/// The oldest driver on which a unit runs on a GPU.
int driver_needed(const Unit& unit, Architecture gpu) {
  const std::map<int, int>& drivers = Knowledge::get().ptx_drivers;
  const auto found = std::ranges::find_if(
      drivers, [&](const auto& row) { return unit.obstacle(gpu, row.second) == nullptr; });
  return found == drivers.end() ? drivers.rbegin()->second + 1 : found->second;
}

Findings check_unit(const Unit& unit, const std::vector<Architecture>& gpus, bool listed,
                    int driver) {
  Strings no_code;
  Strings no_compiler;
  const Binary* without_code = nullptr;
  const Binary* with_ptx = nullptr;
  int needed = 0;
  for (const Architecture gpu : gpus) {
    if (const Binary* file = unit.obstacle(gpu, kAnyDriver)) {
      no_code.push_back(gpu.str());
      without_code = file;
    } else if (const Binary* other = unit.obstacle(gpu, driver)) {
      no_compiler.push_back(gpu.str());
      with_ptx = other;
      needed = std::max(needed, driver_needed(unit, gpu));
    } else if (!listed) {
      return {};
    }
  }
  Findings findings;
  const Severity severity = unit.essential ? Severity::error : Severity::warning;
  if (without_code != nullptr && listed) {
    findings.push_back({"gpu-architecture", severity,
                        fmt::format("{} has no code that runs on {}, only {}", without_code->str(),
                                    join(no_code, ", "), targets_of(*without_code)),
                        fmt::format("take {} out of `gpus`, or use a build that has code for it",
                                    join(no_code, ", "))});
  }
  if (with_ptx != nullptr) {
    findings.push_back(
        {"ptx-too-new", severity,
         fmt::format("{} has only PTX for {}, which driver {} cannot compile", with_ptx->str(),
                     some_of(no_compiler), driver),
         fmt::format("set `driver: {}`, or use a build that has machine code for it", needed)});
  }
  return findings;
}

/// An extension's setup.py commonly leaves out its kernels, silently, where it sees no GPU.
void check_extensions(const Subject& subject, const Strings& built_from_cuda, Findings& findings) {
  std::map<const InstalledPackage*, const Binary*> modules;
  for (const Load& load : subject.loads) {
    if (load.role == Role::module) modules.emplace(load.root->package, load.root);
  }
  for (const auto& [path, binary] : subject.image.binaries()) {
    const auto compiles = [](const std::string& name) { return name.starts_with("libnvrtc"); };
    if (!binary.elf->gpu_code.empty() || std::ranges::any_of(binary.elf->needed, compiles)) {
      modules.erase(binary.package);
    }
  }
  for (const InstalledPackage& package : subject.image.packages()) {
    if (!modules.contains(&package) || matches(Knowledge::get().compile_at_run_time, package.name))
      continue;
    const auto source = std::ranges::find_if(
        package.files, [](const auto& file) { return file.first.ends_with(".cu"); });
    const bool built_here = matches(built_from_cuda, package.name);
    if (source == package.files.end() && !built_here) continue;
    const Binary& module = *modules.at(&package);
    // Others may compile their sources when they run, or only show them as examples.
    const bool certain = built_here || std::ranges::count(module.elf->needed, "libc10.so") > 0;
    findings.push_back(
        {"no-gpu-code", certain ? Severity::error : Severity::warning,
         fmt::format("{} has no GPU code, though the package has CUDA sources{}", module.str(),
                     source == package.files.end() ? "" : " such as /" + source->first),
         "name its source in `pip`, so that it is built with nvcc; some need FORCE_CUDA=1"});
  }
}

}  // namespace

void check_gpu_code(const Subject& subject, const CheckOptions& options, Findings& findings) {
  const CudaCatalogue& catalogue = CudaCatalogue::get();
  const int driver = options.driver ? options.driver->field(0) : kAnyDriver;
  std::vector<Architecture> gpus = options.gpus;
  const int cuda = subject.cuda_major();
  if (gpus.empty()) gpus = catalogue.architectures_of({cuda});
  // One wrong GPU fails a dozen libraries alike, so findings with one remedy are told as one.
  std::map<std::string, std::pair<Finding, Strings>> by_remedy;
  for (const Unit& unit : find_units(subject)) {
    for (const Finding& finding : check_unit(unit, gpus, !options.gpus.empty(), driver)) {
      const auto [place, is_new] = by_remedy.try_emplace(finding.remedy, finding, Strings());
      if (!is_new && unit.essential) place->second.second.push_back(unit.name);
    }
  }
  for (auto& [remedy, group] : by_remedy) {
    auto& [finding, others] = group;
    if (!others.empty()) finding.message += "; the same goes for " + some_of(others);
    findings.push_back(finding);
  }
  if (subject.cudas.empty()) return;
  check_extensions(subject, options.built_from_cuda, findings);

  const auto major = std::ranges::find(catalogue.majors, cuda, &CudaCatalogue::Major::number);
  if (major == catalogue.majors.end() || driver >= major->driver.field(0)) return;
  findings.push_back({"old-driver", Severity::error,
                      fmt::format("{} is of CUDA {}, which does not run on driver {}",
                                  subject.cudas.at(cuda)->str(), cuda, driver),
                      fmt::format("set `driver: {}`, or an older `cuda`", major->driver.str())});
}

std::vector<Architecture> supported_architectures(std::span<const LayerContents> layers,
                                                  std::vector<Architecture> candidates,
                                                  const std::optional<Version>& driver,
                                                  Platform platform) {
  const Subject subject(layers, platform, {}, {});
  for (const Unit& unit : find_units(subject)) {
    std::erase_if(candidates, [&](Architecture gpu) {
      return unit.essential &&
             unit.obstacle(gpu, driver ? driver->field(0) : kAnyDriver) != nullptr;
    });
  }
  return candidates;
}

}  // namespace cudaimg
