#include "lock/choose_packages.h"

#include <fmt/core.h>

#include "base/progress.h"
#include "cuda/catalogue.h"
#include "lock/choose_sources.h"
#include "lock/choose_wheels.h"
#include "python/names.h"

namespace cudaimg {
namespace {

/// Each round looks one level deeper into the dependencies, or one release further back.
constexpr int kMostRounds = 20;

/// The wheels, and the sources that are one file.
FilePins files_of(const WheelPins& wheels, const SourcePins& sources) {
  FilePins files = wheels;
  for (const auto& [name, pin] : sources) {
    if (pin.blob) files.emplace(name, FilePin{pin.metadata.version, pin.source, *pin.blob});
  }
  return files;
}

class PackageChooser {
 public:
  PackageChooser(const Spec& spec, const CondaChoice& conda, const Lock& previous,
                 const Inspector& inspector, WheelSource& source, Lock& lock)
      : spec_(spec),
        cuda_(lock.base_cuda ? CudaRequest() : conda.cuda),
        provided_(conda.distributions),
        previous_(previous),
        inspector_(inspector),
        source_(source),
        lock_(lock) {}

  void run(const std::vector<Located<std::string>>& lines, SourceChooser& sources) {
    for (int round = 0; round < kMostRounds; ++round) {
      const WheelSource::Pins pins = resolve_or_begin(lines, sources);
      lock_.wheels = pins.wheels;
      source_.check_hashes(pins.sdists, {});
      const auto chosen =
          sources.settle(pins, [&](SourcePin& pin) { return inspect_if_needed(pin); });
      if (!chosen) continue;
      lock_.sources = *chosen;
      check_hashes();
      for (auto& [name, pin] : lock_.sources) pin_build_wheels(pin);
      return;
    }
    throw InvalidInput("the source packages' dependencies do not settle",
                       "pin the versions of those that were inspected");
  }

 private:
  void check_hashes() const {
    // A requirements file cannot know what cudaimg adds to it.
    Strings added = {"pip", "cuda-toolkit"};
    for (const auto& [name, pin] : lock_.wheels) {
      if (cuda_.version && name.starts_with("nvidia-")) added.push_back(name);
    }
    source_.check_hashes(files_of(lock_.wheels, lock_.sources), added);
    for (const auto& [name, pin] : lock_.sources) {
      if (pin.blob || !source_.requirements().has("--require-hashes")) continue;
      throw InvalidInput(fmt::format("`--require-hashes` is set, and `{}` comes from git", name));
    }
  }

  /// Where the lines cannot be met without a source that is not known yet, the frameworks alone
  /// must do to inspect it.
  WheelSource::Pins resolve_or_begin(std::vector<Located<std::string>> lines,
                                     SourceChooser& sources) {
    try {
      return resolve(sources.prepare(lines));
    } catch (const InvalidInput&) {
      if (!sources.has_strangers()) throw;
      const std::exception_ptr failure = std::current_exception();
      std::erase_if(lines, [](const Located<std::string>& line) {
        const std::string name = required_package(line.value);
        return !SourceRequirement::parse(line.value) && name != "pip" &&
               !CudaCatalogue::get().binds_extensions(name);
      });
      WheelSource::Pins pins = resolve(sources.prepare(lines));
      if (!sources.would_learn(pins)) std::rethrow_exception(failure);
      return pins;
    }
  }

  WheelSource::Pins resolve(const Strings& lines) {
    const auto choose = [&] {
      WheelSource::Pins pins =
          choose_wheels(lines, cuda_, files_of(previous_.wheels, previous_.sources), source_);
      for (const auto& [name, version] : provided_) {
        pins.wheels.erase(name);
        pins.sdists.erase(name);
      }
      return pins;
    };
    WheelSource::Pins pins = choose();
    if (!source_.requirements().has("--prefer-binary")) return pins;
    for (const auto& [name, sdist] : FilePins(pins.sdists)) {
      source_.uv().wheels_only.insert(name);
      try {
        pins = choose();
      } catch (const InvalidInput&) {
        source_.uv().wheels_only.erase(name);
      }
    }
    return pins;
  }

  /// An extension must be built against the framework that it will run with. For the rest, the
  /// image's versions are only preferred.
  void pin_build_wheels(SourcePin& pin) const {
    if (pin.build_requirements.empty()) return;
    PackageQuery query{.requirements = pin.build_requirements,
                       .constraints = cuda_constraints(cuda_, {}),
                       .keep = versions_of(lock_.wheels)};
    for (const std::string& name : CudaCatalogue::get().frameworks) {
      if (lock_.wheels.contains(name))
        query.constraints.push_back(name + "==" + lock_.wheels.at(name).version);
    }
    query.keep.insert(provided_.begin(), provided_.end());
    query.keep.merge(versions_of(pin.build_wheels));
    WheelPins known = lock_.wheels;
    known.merge(pin.build_wheels);
    pin.build_wheels = with_context(
        fmt::format("cannot resolve what building `{}` needs, which must have wheels", pin.source),
        [&] { return source_.pin(source_.resolve(query), known).wheels; });
  }

  /// A setup.py may ask for other things under another Python, CUDA or framework.
  bool inspect_if_needed(SourcePin& pin) const {
    Strings facts = {lock_.wheel_target().python.first(2).str(),
                     cuda_.version ? cuda_.version->value.str() : ""};
    for (const auto& [name, value] : spec_.build.env) facts.insert(facts.end(), {name, value});
    for (const std::string& name : CudaCatalogue::get().frameworks) {
      if (lock_.wheels.contains(name)) facts.push_back(name + lock_.wheels.at(name).version);
    }
    const std::string digest = Digest::of_list(facts).hex().substr(0, 12);
    if (std::exchange(pin.inspected_with, digest) == digest) return false;
    pin.compiled = pin.compiled || !spec_.build.packages.empty();
    with_context(fmt::format("cannot read the metadata of `{}`", pin.source),
                 [&] { inspect(pin); });
    return true;
  }

  void inspect(SourcePin& pin) const {
    progress("Inspecting", pin.metadata.name.empty()
                               ? pin.source
                               : pin.metadata.name + " " + pin.metadata.version);
    for (int round = 0; round < kMostRounds; ++round) {
      const Inspection answer = inspector_(lock_, pin);
      pin.has_kernels = answer.has_kernels;
      if (answer.metadata) {
        // An index names its release, which the package's own code may decorate.
        const PackageMetadata listed = std::exchange(pin.metadata, *answer.metadata);
        if (!listed.version.empty()) pin.metadata.version = listed.version;
        return;
      }
      pin.compiled = pin.compiled || answer.compiled;
      pin.build_requirements = answer.needs;
      pin_build_wheels(pin);
    }
    throw Error("it keeps asking for more build requirements");
  }

  const Spec& spec_;
  CudaRequest cuda_;
  const WheelVersions& provided_;
  const Lock& previous_;
  const Inspector& inspector_;
  WheelSource& source_;
  Lock& lock_;
};

}  // namespace

void choose_packages(const Spec& spec, const CondaChoice& conda, const Lock& previous,
                     const Inspector& inspector, WheelSource& source, Lock& lock,
                     Workspace& workspace) {
  std::vector<Located<std::string>> lines = source.requirements().packages;
  for (const auto& [name, version] : conda.distributions)
    source.uv().constraints.push_back(fmt::format("{}=={}", name, version));
  if (lock.python) lines.push_back({"pip", {}});
  SourceChooser sources(previous.sources, spec.directory, source, workspace);
  try {
    PackageChooser(spec, conda, previous, inspector, source, lock).run(lines, sources);
  } catch (const InvalidInput& error) {
    for (const auto& [name, version] : conda.distributions) {
      if (describe(error).text.find(fmt::format("{}=={}", name, version)) == std::string::npos)
        continue;
      std::throw_with_nested(
          InvalidInput(fmt::format("`conda` brings `{}` {}, which `pip` cannot use", name, version),
                       "give its version under `conda`"));
    }
    throw;
  }
}

}  // namespace cudaimg
