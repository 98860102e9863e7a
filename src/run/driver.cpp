#include "run/driver.h"

#include <algorithm>

#include "base/process.h"
#include "rootfs/loader_cache.h"
#include "rootfs/system.h"

namespace cudaimg {
namespace {

constexpr const char* kLibcuda = "libcuda.so.1";

std::optional<fs::path> find_libcuda() {
  Strings candidates;
  for (const std::string& directory : split(environment("LD_LIBRARY_PATH"), ":")) {
    candidates.push_back(fs::absolute(directory) / kLibcuda);
  }
  const LoaderCache cache(read_or_empty(Root("/"), LoaderCache::kPath));
  if (const auto cached = cache.find(kLibcuda)) candidates.push_back(*cached);
  for (const std::string& path : candidates) {
    std::error_code missing;
    const std::string real = fs::canonical(path, missing);
    if (!missing && real.find("/stubs/") == std::string::npos) return path;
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

}  // namespace

std::optional<HostDriver> HostDriver::find() {
  const auto libcuda = find_libcuda();
  if (!libcuda) return std::nullopt;
  // The node for unified memory appears on first use, which a sandbox has no right to bring about.
  if (const auto modprobe = find_program("nvidia-modprobe");
      modprobe && !fs::exists("/dev/nvidia-uvm")) {
    run_command({{*modprobe, "--unified-memory", "--create-nvidia-device-file=0"}});
  }
  HostDriver driver{.libraries = entries_named(libcuda->parent_path(),
                                               {"libcuda.so", "libcudadebugger.so", "libnvidia-",
                                                "libnvcuvid.so", "libnvoptix.so"}),
                    .programs = {},
                    .devices = entries_named("/dev", {"nvidia"})};
  std::erase_if(driver.libraries, [](const fs::path& path) { return !fs::is_regular_file(path); });
  // Where the driver has a directory of its own, the nvidia-smi on PATH may be a mere wrapper.
  const fs::path beside = libcuda->parent_path().parent_path() / "bin/nvidia-smi";
  if (const auto smi = fs::exists(beside) ? beside : find_program("nvidia-smi")) {
    driver.programs.push_back(*smi);
  }
  return driver;
}

}  // namespace cudaimg
