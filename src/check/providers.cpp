// Libraries that are in the image twice, or should not be on its run-time path at all.

#include <fmt/core.h>

#include "check/knowledge.h"
#include "check/rules.h"

namespace cudaimg {
namespace {

/// What a copy came with: its package, or else its directory.
std::string provider_of(const Binary& library) {
  return library.package == nullptr ? parent_of(library.path) : library.package->name;
}

/// LD_LIBRARY_PATH comes before RUNPATH, so it can give a wheel an older library than its own.
/// Returns the names that were reported.
std::set<std::string> check_hidden(const Subject& subject, Findings& findings) {
  std::set<std::string> names;
  std::set<std::string> providers;
  for (const Load& load : subject.loads) {
    for (const Link& link : load.links) {
      if (link.hidden == nullptr || !Knowledge::get().is_cuda_library(link.name)) continue;
      const Version loaded = Subject::version_of(*link.to);
      const Version hidden = Subject::version_of(*link.hidden);
      if (loaded == hidden && link.to->size == link.hidden->size) continue;
      names.insert(link.name);
      if (!providers.insert(provider_of(*link.hidden)).second) continue;
      findings.push_back(
          {"hidden-library",
           loaded.size() > 0 && loaded < hidden ? Severity::error : Severity::warning,
           fmt::format("LD_LIBRARY_PATH makes {} load {} in place of {}", link.from->str(),
                       link.to->str(), link.hidden->str()),
           fmt::format("take /{} off LD_LIBRARY_PATH in `env`, or use a `base` without CUDA",
                       parent_of(link.to->path))});
    }
  }
  return names;
}

/// A copy counts if it is in one of NVIDIA's wheels, or something loads it, or could by name.
void check_duplicates(const Subject& subject, const std::set<std::string>& reported,
                      Findings& findings) {
  std::map<std::string, std::map<std::string, const Binary*>> copies;
  std::set<const Binary*> used;
  for (const Load& load : subject.loads) {
    for (const Link& link : load.links) used.insert(link.to);
    if (load.root->is_in_nvidia_wheel()) {
      used.insert({load.root, subject.loader.find(load.root->name())});
    }
  }
  for (const auto& [path, binary] : subject.image.binaries()) {
    const std::string name = binary.name();
    if (used.contains(&binary) && !binary.is_bundled() && !reported.contains(name) &&
        Knowledge::get().is_cuda_library(name)) {
      copies[name].emplace(provider_of(binary), &binary);
    }
  }
  Strings names;
  std::string example;
  for (const auto& [name, providers] : copies) {
    if (providers.size() < 2) continue;
    names.push_back(name);
    if (!example.empty()) continue;
    example = fmt::format("{} and {}", providers.begin()->second->str(),
                          providers.rbegin()->second->str());
  }
  if (names.empty()) return;
  findings.push_back(
      {"duplicate-library", Severity::warning,
       fmt::format("the image has two providers of {}, such as {}", some_of(names), example),
       "keep one: use a `base` without CUDA, or put the wheel in `pip.exclude`"});
}

/// The host's driver must be the only one that a program can find.
void check_driver_libraries(const Subject& subject, Findings& findings) {
  static const Strings names = {"libcuda.so", "libcuda.so.1", "libnvidia-ml.so",
                                "libnvidia-ml.so.1"};
  std::set<const Binary*> reachable;
  for (const std::string& name : names) {
    reachable.insert(subject.loader.find(name));
    // NVIDIA's runtime runs ldconfig, so the cache is not the last word.
    for (const std::string& directory : subject.loader.directories()) {
      reachable.insert(subject.image.binary(join({directory, name}, "/")));
    }
  }
  for (const Load& load : subject.loads) {
    for (const Link& link : load.links) {
      if (link.to != nullptr && (matches(names, link.name) || matches("*/stubs/*", link.to->path)))
        reachable.insert(link.to);
    }
  }
  std::set<std::string> directories;
  for (const auto& [path, library] : subject.image.binaries()) {
    if (!reachable.contains(&library) || !directories.insert(parent_of(path)).second) continue;
    const std::string kind = name_of(parent_of(path));
    findings.push_back(
        {"driver-library", Severity::error,
         fmt::format(
             "{} is a {} library on the run-time path, where it can hide the host's driver",
             library.str(),
             kind == "stubs" || kind == "compat" ? replace_all(kind, "stubs", "stub") : "driver"),
         fmt::format("keep /{} out of LD_LIBRARY_PATH, ld.so.conf.d and RPATHs, or leave out what "
                     "installs the library",
                     parent_of(path))});
  }
}

}  // namespace

void check_providers(const Subject& subject, Findings& findings) {
  check_duplicates(subject, check_hidden(subject, findings), findings);
  check_driver_libraries(subject, findings);
}

}  // namespace cudaimg
