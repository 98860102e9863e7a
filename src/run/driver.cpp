#include "run/driver.h"

#include <algorithm>

#include "base/process.h"
#include "rootfs/loader_cache.h"
#include "rootfs/system.h"
#include "run/cdi.h"

namespace cudaimg {
namespace {

constexpr const char* kLibcuda = "libcuda.so.1";
constexpr const char* kManagementLibrary = "libnvidia-ml.so.1";
constexpr const char* kWslLibraries = "/usr/lib/wsl/lib";
/// Under WSL2, libcuda is a shim that loads the real one from here.
constexpr const char* kWslDriverStore = "/usr/lib/wsl/drivers";

bool is_file(const fs::path& path) {
  std::error_code unreadable;
  return fs::is_regular_file(path, unreadable);
}

/// The directory with the driver's library of this name.
std::optional<fs::path> directory_of(const std::string& library, const std::vector<fs::path>& cdi) {
  std::vector<fs::path> directories;
  for (const std::string& directory : split(environment("LD_LIBRARY_PATH"), ":"))
    directories.push_back(fs::absolute(directory));
  // A spec names libcuda.so.VERSION, and goes stale when the driver is upgraded.
  for (const fs::path& mount : cdi) {
    if (mount.stem().native().starts_with(fs::path(library).stem().native()) && is_file(mount))
      directories.push_back(mount.parent_path());
  }
  const LoaderCache cache(read_or_empty(Root("/"), LoaderCache::kPath), Platform::host());
  if (const auto cached = cache.find(library))
    directories.push_back(fs::path(*cached).parent_path());
  directories.emplace_back(kWslLibraries);
  for (const fs::path& directory : directories) {
    if (is_file(directory / library) &&
        fs::canonical(directory / library).native().find("/stubs/") == std::string::npos)
      return directory;
  }
  return std::nullopt;
}

/// The entries of `directory` whose names start with one of `prefixes`.
std::vector<fs::path> entries_named(const fs::path& directory, const Strings& prefixes) {
  std::vector<fs::path> found;
  for (const fs::directory_entry& entry : fs::directory_iterator(directory)) {
    const std::string name = entry.path().filename();
    if (std::ranges::any_of(prefixes, [&](auto& prefix) { return name.starts_with(prefix); }) &&
        entry.exists()) {
      found.push_back(entry.path());
    }
  }
  return found;
}

/// The first library of a name stays.
void add_libraries(const fs::path& directory, std::vector<fs::path>& libraries) {
  for (const fs::path& path :
       entries_named(directory, {"libcuda.so", "libcudadebugger.so", "libnvidia-", "libnvcuvid.so",
                                 "libnvoptix.so", "libdxcore.so"})) {
    if (is_file(path) && std::ranges::count(libraries, path.filename(), &fs::path::filename) == 0)
      libraries.push_back(path);
  }
}

/// Where the driver has a directory of its own, the nvidia-smi on PATH may be a mere wrapper.
std::optional<fs::path> find_nvidia_smi(const fs::path& libraries, std::vector<fs::path> mounts) {
  mounts.insert(mounts.end(),
                {libraries / "nvidia-smi", libraries.parent_path() / "bin/nvidia-smi"});
  for (const fs::path& path : mounts) {
    if (path.filename() == "nvidia-smi" && is_file(path)) return path;
  }
  return find_program("nvidia-smi");
}

}  // namespace

std::optional<HostDriver> HostDriver::find() {
  const std::vector<fs::path> cdi = cdi_mounts();
  const auto home = directory_of(kLibcuda, cdi);
  if (!home) return std::nullopt;
  // The node for unified memory appears on first use, which a sandbox has no right to bring about.
  if (const auto modprobe = find_program("nvidia-modprobe");
      modprobe && !fs::exists("/dev/nvidia-uvm")) {
    run_command({{*modprobe, "--unified-memory", "--create-nvidia-device-file=0"}});
  }
  HostDriver driver;
  add_libraries(*home, driver.libraries);
  // A forward-compatibility package has a libcuda, and leaves the rest to the installed driver.
  if (const auto rest = directory_of(kManagementLibrary, cdi)) {
    add_libraries(*rest, driver.libraries);
    if (const auto smi = find_nvidia_smi(*rest, cdi)) driver.programs.push_back(*smi);
  }
  driver.devices = entries_named("/dev", {"nvidia", "dxg"});
  if (fs::is_directory(kWslDriverStore)) driver.devices.emplace_back(kWslDriverStore);
  return driver;
}

}  // namespace cudaimg
