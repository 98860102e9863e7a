#include "build/locking.h"
#include "cli/commands.h"
#include "cli/output.h"

namespace cudaimg {

int lock_command(const Arguments& arguments, Workspace& workspace) {
  const Spec spec = load_spec(arguments.spec);
  const Lock lock = lock_spec(spec, arguments.lock, workspace);
  if (!arguments.json) return 0;
  const auto versions = [](const auto& pins) {
    nlohmann::json object = nlohmann::json::object();
    for (const auto& [name, pin] : pins) object[name] = pin.version;
    return object;
  };
  nlohmann::json sources = nlohmann::json::object();
  for (const auto& [name, pin] : lock.sources) sources[name] = pin.metadata.version;
  print_json({{"lock", spec.lock_file()},
              {"sources", sources},
              {"conda", versions(lock.conda)},
              {"packages", versions(lock.debs.packages)},
              {"wheels", versions(lock.wheels)}});
  return 0;
}

}  // namespace cudaimg
