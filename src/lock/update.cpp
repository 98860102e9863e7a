#include "lock/update.h"

#include <fmt/core.h>

#include "base/activity.h"
#include "base/progress.h"
#include "lock/choose_sources.h"
#include "lock/request.h"
#include "lock/resolve.h"
#include "net/url.h"
#include "python/names.h"

namespace cudaimg {
namespace {

std::map<std::string, std::string> versions_in(const Lock& lock) {
  std::map<std::string, std::string> versions;
  for (const std::string& line : split(format_pins(lock), "\n")) {
    const Strings words = split(line, " ");
    versions[fmt::format("{} ({})", words.at(1), words.at(0))] = words.at(2);
  }
  return versions;
}

/// Drops a package's pin, so that it is resolved afresh.
void release_pin(const std::string& name, const Lock& original, Lock& lock) {
  bool found = name == "base" && original.base_image;
  if (found) lock.base_image.reset();
  Strings known;
  const auto release = [&](const auto& all, auto& kept, const std::string& key) {
    for (const auto& [package, pin] : all) known.push_back(package);
    found = found || all.contains(key);
    return kept.erase(key) > 0;
  };
  for (const auto& [all, kept] : {std::pair(&original.debs, &lock.debs),
                                  {&original.tool_debs, &lock.tool_debs},
                                  {&original.stage.debs, &lock.stage.debs}}) {
    if (release(all->packages, kept->packages, name)) kept->mirrors.clear();
  }
  const std::string normal = normalize_package_name(name);
  release(original.wheels, lock.wheels, normal);
  release(original.tool_wheels, lock.tool_wheels, normal);
  release(original.stage.wheels, lock.stage.wheels, normal);
  release(original.sources, lock.sources, normal);
  for (auto& [source, pin] : lock.sources)
    release(original.sources.at(source).build_wheels, pin.build_wheels, normal);
  if (release(original.nvcc, lock.nvcc, name)) lock.nvcc.clear();
  release(original.conda, lock.conda, name);
  release(original.downloads, lock.downloads, with_secrets_hashed(name));
  if (!found) {
    throw InvalidInput(fmt::format("the lock has no package `{}`", name),
                       did_you_mean(name, known));
  }
}

void report_changes(const Lock& before, const Lock& after) {
  const auto old_versions = versions_in(before);
  const auto new_versions = versions_in(after);
  for (const auto& [name, version] : new_versions) {
    const auto old = old_versions.find(name);
    if (old == old_versions.end()) {
      progress("Added", fmt::format("{} {}", name, version));
    } else if (old->second != version) {
      progress("Updated", fmt::format("{} {} -> {}", name, old->second, version));
    }
  }
  for (const auto& [name, version] : old_versions) {
    if (!new_versions.contains(name)) progress("Removed", fmt::format("{} {}", name, version));
  }
}

/// The locked wheels and sources on local disk that have changed, and with `or_gone` the wheels
/// that have been removed.
Strings replaced_files(const Lock& lock, const Spec& spec, bool or_gone, Workspace& workspace) {
  const std::vector<std::pair<std::string, WheelPin>> pins(lock.wheels.begin(), lock.wheels.end());
  Strings replaced(pins.size());
  parallel_for(pins.size(), workspace.processors().count(), [&](size_t i) {
    const WheelPin& pin = pins[i].second;
    const fs::path file = spec.directory / pin.source;
    if (pin.is_remote()) return;
    if (fs::exists(file) ? workspace.cache().identify(file) != pin.blob : or_gone)
      replaced[i] = pin.source;
  });
  std::erase(replaced, "");
  for (const auto& [name, pin] : lock.sources) {
    const SourceLocation location = SourceLocation::parse(pin.source);
    if (!location.is_remote() &&
        local_identity(location, spec.directory, workspace.cache()) != pin.blob)
      replaced.push_back(pin.source);
  }
  return replaced;
}

std::optional<Lock> existing_lock(const fs::path& file, bool replace_if_damaged) {
  if (!fs::exists(file)) return std::nullopt;
  try {
    return read_lock(file);
  } catch (const DamagedLock&) {
    if (replace_if_damaged) return std::nullopt;
    throw;
  }
}

}  // namespace

Lock update_lock(const Spec& spec, const LockOptions& options, const Inspector& inspector,
                 Workspace& workspace) {
  const fs::path file = spec.lock_file();
  const std::optional<Lock> existing = existing_lock(file, options.upgrade);
  Strings changed =
      differences(request_of(spec, workspace), existing ? existing->request : Request());
  if (existing && changed.empty()) {
    // A build that may not resolve can still find a removed wheel's layer in a cache or registry.
    changed =
        replaced_files(*existing, spec, !options.locked && !workspace.http().offline(), workspace);
  }
  if (existing && changed.empty() && !options.upgrade && options.upgrade_packages.empty()) {
    return *existing;
  }
  if (options.locked) {
    throw InvalidInput(existing ? fmt::format("the lock `{}` is stale: `{}` changed", file.string(),
                                              join(changed, "`, `"))
                                : fmt::format("there is no lock `{}`", file.string()),
                       fmt::format("run `cudaimg lock {}`", spec.file.string()));
  }

  const Stopwatch stopwatch;
  const Activity resolving("Resolving", spec.file.native());
  Lock keep;
  if (existing && !options.upgrade) {
    keep = *existing;
    for (const std::string& name : options.upgrade_packages) release_pin(name, *existing, keep);
  }
  Lock lock = resolve(spec, keep, options.upgrade || !options.upgrade_packages.empty(), inspector,
                      workspace);
  if (existing) lock.layers = existing->layers;
  write_file(file, format_lock(lock));
  if (existing) report_changes(*existing, lock);
  progress(
      "Locked",
      fmt::format("{} OS packages and {} Python packages in {} ({})", lock.debs.packages.size(),
                  lock.wheels.size() + lock.sources.size(), file.string(), stopwatch.elapsed()));
  return lock;
}

void record_layers(const Spec& spec, Lock lock, const LayerRecords& layers) {
  if (lock.layers == layers) return;
  lock.layers = layers;
  try {
    write_file(spec.lock_file(), format_lock(lock));
  } catch (const std::exception& error) {
    progress("Note", fmt::format("the layers are not recorded in the lock: {}", error.what()));
  }
}

}  // namespace cudaimg
