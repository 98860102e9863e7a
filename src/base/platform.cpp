#include "base/platform.h"

#include <elf.h>
#include <fmt/core.h>

#include "base/error.h"
#include "base/text.h"

namespace cudaimg {

const std::array<Platform::Names, 2> Platform::kNames = {{
    {"amd64", "x86_64", "linux-64", "linux-x86_64", "/lib64/ld-linux-x86-64.so.2", EM_X86_64,
     0x303},
    {"arm64", "aarch64", "linux-aarch64", "linux-sbsa", "/lib/ld-linux-aarch64.so.1", EM_AARCH64,
     0xa03},
}};

std::vector<Platform> Platform::all() {
  std::vector<Platform> platforms;
  for (size_t i = 0; i < kNames.size(); ++i) platforms.push_back(Platform(i));
  return platforms;
}

Platform Platform::host() {
  return {};  // The sandbox knows only the system calls of x86-64.
}

std::optional<Platform> Platform::find(std::string_view text) {
  for (const Platform platform : all()) {
    if (platform.str() == text) return platform;
  }
  return std::nullopt;
}

Platform Platform::parse(std::string_view text) {
  if (const auto platform = find(text == "linux/arm64/v8" ? "linux/arm64" : text)) return *platform;
  Strings known;
  for (const Platform platform : all()) known.push_back(platform.str());
  throw InvalidInput(fmt::format("`{}` is not a supported platform", text),
                     "use " + join(known, " or "));
}

Strings Platform::library_directories() const {
  return {"/lib/" + triplet(), "/usr/lib/" + triplet(), "/lib64", "/usr/lib64", "/lib", "/usr/lib"};
}

}  // namespace cudaimg
