#include "build/locking.h"
#include "cli/commands.h"
#include "cli/output.h"

namespace cudaimg {

namespace {

nlohmann::json versions_to_json(const Lock& lock) {
  const auto versions = [](const auto& pins) {
    nlohmann::json object = nlohmann::json::object();
    for (const auto& [name, pin] : pins) object[name] = pin.version;
    return object;
  };
  nlohmann::json sources = nlohmann::json::object();
  for (const auto& [name, pin] : lock.sources) sources[name] = pin.metadata.version;
  return {{"sources", sources},
          {"conda", versions(lock.conda)},
          {"packages", versions(lock.debs.packages)},
          {"wheels", versions(lock.wheels)}};
}

}  // namespace

int lock_command(const Arguments& arguments, Workspace& workspace) {
  const Variants variants = load_variants(arguments.spec);
  const LockFile locks = lock_spec(variants, arguments.lock, workspace);
  if (!arguments.json) return 0;
  nlohmann::json result;
  for (const auto& [label, lock] : locks)
    (label.empty() ? result : result["images"][label]) = versions_to_json(lock);
  result["lock"] = variants[0].specs[0].lock_file();
  print_json(result);
  return 0;
}

}  // namespace cudaimg
