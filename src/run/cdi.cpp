#include "run/cdi.h"

#include <yaml-cpp/yaml.h>

#include <set>

#include "base/process.h"
#include "base/progress.h"

namespace cudaimg {
namespace {

/// `holder` is a spec or one of its devices.
void add_mounts(const YAML::Node& holder, std::vector<fs::path>& found) {
  const YAML::Node edits = holder["containerEdits"];
  if (!edits) return;
  for (const YAML::Node& mount : edits["mounts"])
    found.emplace_back(mount["hostPath"].as<std::string>());
}

void read_spec(const fs::path& file, std::vector<fs::path>& found) {
  try {
    const YAML::Node spec = YAML::Load(read_file(file));  // JSON is YAML too.
    if (spec["kind"].as<std::string>("") != "nvidia.com/gpu") return;
    add_mounts(spec, found);
    for (const YAML::Node& device : spec["devices"]) add_mounts(device, found);
  } catch (const std::exception& error) {
    progress("Note", fmt::format("ignoring `{}`: {}", file.string(), error.what()));
  }
}

}  // namespace

std::vector<fs::path> cdi_mounts() {
  std::vector<fs::path> found;
  for (const std::string& directory :
       split(path_variable("CUDAIMG_CDI_DIRS", "/var/run/cdi:/etc/cdi").native(), ":")) {
    std::error_code absent;
    for (const fs::path& file : std::set<fs::path>(fs::directory_iterator(directory, absent), {})) {
      if (file.extension() == ".yaml" || file.extension() == ".json") read_spec(file, found);
    }
  }
  return found;
}

}  // namespace cudaimg
