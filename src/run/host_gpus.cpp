#include "run/host_gpus.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "cuda/catalogue.h"
#include "cuda/compatibility.h"

namespace cudaimg {

HostGpus HostGpus::ask(const HostDriver& driver) {
  const auto libcuda = std::ranges::find(driver.libraries, "libcuda.so.1", &fs::path::filename);
  void* library = libcuda == driver.libraries.end() ? nullptr : dlopen(libcuda->c_str(), RTLD_NOW);
  if (library == nullptr) throw Error("its libcuda.so.1 cannot be loaded");
  const auto call = [&](const char* name, auto... arguments) {
    constexpr int kNoDevice = 100;
    const auto function = reinterpret_cast<int (*)(decltype(arguments)...)>(dlsym(library, name));
    const int status = function == nullptr ? -1 : function(arguments...);
    if (status != 0 && status != kNoDevice)
      throw Error(fmt::format("{} fails with error {}", name, status));
    return status == 0;
  };
  constexpr int kCapabilityMajor = 75;
  int version = 0;
  int count = 0;
  call("cuDriverGetVersion", &version);
  if (call("cuInit", 0U)) call("cuDeviceGetCount", &count);
  HostGpus host{{version / 1000, version % 1000 / 10}, {}};
  for (int device = 0; device < count; ++device) {
    std::array<char, 128> name{};
    int major = 0;
    int minor = 0;
    call("cuDeviceGetName", name.data(), static_cast<int>(name.size()), device);
    call("cuDeviceGetAttribute", &major, kCapabilityMajor, device);
    call("cuDeviceGetAttribute", &minor, kCapabilityMajor + 1, device);
    host.gpus.push_back({name.data(), {major * 10 + minor}});
  }
  return host;
}

HostGpus::Support HostGpus::support(const Version& release, const Gpu& gpu) const {
  const std::vector<Architecture>& known = CudaCatalogue::get().architectures_of(release);
  const bool fits = std::ranges::any_of(known, [&](Architecture other) {
    return other.number / 10 == gpu.architecture.number / 10 && other <= gpu.architecture;
  });
  if (fits) return cuda >= oldest_compatible(release) ? Support::machine_code : Support::none;
  return gpu.architecture > known.front() && cuda >= release ? Support::ptx : Support::none;
}

}  // namespace cudaimg
