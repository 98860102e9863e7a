#include "lock/update.h"

#include <fmt/core.h>
#include <sys/file.h>

#include <algorithm>

#include "base/activity.h"
#include "base/progress.h"
#include "lock/choose_sources.h"
#include "lock/pin_list.h"
#include "lock/request.h"
#include "lock/resolve.h"
#include "python/names.h"

namespace cudaimg {
namespace {

/// Drops a package's pin, so that it is resolved afresh. Returns false if there is none, and adds
/// the names that there are to `known`.
bool release_pin(const std::string& name, const Lock& original, Lock& lock, Strings& known) {
  bool found = name == "base" && original.base_image;
  if (found) lock.base_image.reset();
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
  release(original.downloads, lock.downloads, without_credentials(name, UrlQuery::hash));
  return found;
}

LockFile without_pins(const LockFile& original, const Strings& names) {
  LockFile kept = original;
  for (const std::string& name : names) {
    Strings known;
    bool found = original.empty();
    for (auto& [label, lock] : kept)
      found = release_pin(name, original.at(label), lock, known) || found;
    if (!found) {
      throw InvalidInput(fmt::format("the lock has no package `{}`", name),
                         did_you_mean(name, known));
    }
  }
  return kept;
}

void report_changes(const Lock& before, const Lock& after) {
  for (const auto& [name, was, is] : compare_pins(format_pins(before), format_pins(after))) {
    if (was && is) {
      progress("Updated", fmt::format("{} {} -> {}", name, *was, *is));
    } else {
      progress(is ? "Added" : "Removed", fmt::format("{} {}", name, is ? *is : *was));
    }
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

LockFile existing_lock(const fs::path& file, bool replace_if_damaged) {
  if (!fs::exists(file)) return {};
  try {
    return read_lock(file);
  } catch (const DamagedLock&) {
    if (replace_if_damaged) return {};
    throw;
  }
}

/// The lock whose pins an image starts from: its own, or else that of the most similar image. So a
/// new or renamed variant shares the others' layers.
const Lock* predecessor(const Spec& spec, const Request& request, const LockFile& locks) {
  const Lock* nearest = nullptr;
  const auto distance = [&](const Lock& lock) { return differences(request, lock.request).size(); };
  for (const auto& [label, lock] : locks) {
    if (lock.platform != spec.platform) continue;
    if (label == spec.label) return &lock;
    if (nearest == nullptr || distance(lock) < distance(*nearest)) nearest = &lock;
  }
  return nearest;
}

struct StaleImage {
  const Spec* spec;
  Request request;
  std::string reason;  ///< Empty if it is only to be upgraded.
};

/// Empty if the image's lock is up to date.
std::string stale_reason(const Spec& spec, const Request& request, const LockFile& locks,
                         bool locked, Workspace& workspace) {
  if (!locks.contains(spec.label)) return "`matrix` or `platforms` changed";
  Strings changed = differences(request, locks.at(spec.label).request);
  // A build that may not resolve can still find a removed wheel's layer in a cache or registry.
  if (changed.empty()) {
    changed = replaced_files(locks.at(spec.label), spec, !locked && !workspace.http().offline(),
                             workspace);
  }
  if (changed.empty()) return {};
  return fmt::format("`{}` changed{}", join(changed, "`, `"),
                     spec.label.empty() ? "" : " for " + spec.label);
}

/// `done` has the images that are up to date. One that asks for the same is resolved only once.
Lock resolve_image(const StaleImage& image, const LockFile& done, const LockFile& kept,
                   bool refresh, const Inspector& inspector, Workspace& workspace) {
  const Spec& spec = *image.spec;
  for (const auto& [label, lock] : done) {
    // What a source package needs can depend on `build.env`, which is no part of the request.
    if (lock.request == image.request && lock.sources.empty()) return lock;
  }
  const auto work = [&] {
    const Lock* previous = predecessor(spec, image.request, kept);
    return resolve(spec, previous == nullptr ? Lock() : *previous, refresh, inspector, workspace);
  };
  return spec.label.empty() ? work() : with_context("cannot lock " + spec.label, work);
}

/// A renamed variant keeps its layers. A new one has none yet.
LayerRecords inherited_layers(const StaleImage& image, const Lock& before,
                              const LockFile& existing) {
  const bool same =
      existing.contains(image.spec->label) || differences(image.request, before.request).empty();
  return same ? before.layers : LayerRecords();
}

/// Keeps other commands from writing the lock while the result lives.
File hold_lock(const Spec& spec) {
  File directory = File::open(spec.directory);
  flock(directory.fd(), LOCK_EX);
  return directory;
}

void write_lock(const Spec& spec, const LockFile& locks) {
  TempPath::remove_abandoned(spec.directory);
  write_file(spec.lock_file(), format_lock(locks));
}

}  // namespace

LockFile update_lock(const Variants& variants, const LockOptions& options,
                     const Inspectors& inspectors, Workspace& workspace) {
  const Spec& any = variants.at(0).specs.at(0);
  const std::string file = any.lock_file();
  const LockFile existing = existing_lock(file, options.upgrade);
  const bool upgrading = options.upgrade || !options.upgrade_packages.empty();
  LockFile locks;
  std::vector<StaleImage> stale;
  for (const Variant& variant : variants) {
    for (const Spec& spec : variant.specs) {
      const Request request = request_of(spec, workspace);
      const std::string reason = stale_reason(spec, request, existing, options.locked, workspace);
      if (upgrading || !reason.empty()) {
        stale.push_back({&spec, request, reason});
      } else {
        locks.insert(*existing.find(spec.label));
      }
    }
  }
  if (stale.empty() && (options.locked || locks.size() == existing.size())) return locks;
  if (options.locked) {
    throw InvalidInput(existing.empty()
                           ? fmt::format("there is no lock `{}`", file)
                           : fmt::format("the lock `{}` is stale: {}", file, stale[0].reason),
                       fmt::format("run `cudaimg lock {}`", any.file.string()));
  }

  const LockFile kept =
      options.upgrade ? LockFile() : without_pins(existing, options.upgrade_packages);
  for (const StaleImage& image : stale) {
    const Stopwatch stopwatch;
    const Spec& spec = *image.spec;
    const Activity resolving("Resolving", spec.label.empty() ? spec.file.native() : spec.label);
    Lock lock = resolve_image(image, locks, kept, upgrading, inspectors(spec), workspace);
    if (const Lock* before = predecessor(spec, image.request, existing)) {
      lock.layers = inherited_layers(image, *before, existing);
      report_changes(*before, lock);
    }
    progress("Locked",
             fmt::format("{} OS packages and {} Python packages {}in {} ({})",
                         lock.debs.packages.size(), lock.wheels.size() + lock.sources.size(),
                         spec.label.empty() ? "" : fmt::format("for {} ", spec.label), file,
                         stopwatch.elapsed()));
    locks.emplace(spec.label, std::move(lock));
  }
  const File held = hold_lock(any);
  write_lock(any, locks);
  return locks;
}

void record_layers(const Spec& spec, LockFile& locks, LayerRecords layers, bool replace) {
  LayerRecords& recorded = locks.at(spec.label).layers;
  for (auto& [key, record] : layers) {
    if (!replace && recorded.contains(key)) record = recorded.at(key);
  }
  if (recorded == layers) return;
  recorded = std::move(layers);
  try {
    // Other commands may have written the lock since it was read.
    const File held = hold_lock(spec);
    LockFile current = read_lock(spec.lock_file());
    const auto own = current.find(spec.label);
    if (own == current.end() || format_pins(own->second) != format_pins(locks.at(spec.label)))
      return;
    own->second.layers = recorded;
    write_lock(spec, current);
  } catch (const std::exception& error) {
    progress("Note", fmt::format("the layers are not recorded in the lock: {}", error.what()));
  }
}

}  // namespace cudaimg
