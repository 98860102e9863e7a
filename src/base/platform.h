#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cudaimg {

/// Linux on one kind of processor, with the name that each ecosystem has for it. The default is
/// linux/amd64, on any host.
class Platform {
 public:
  struct Names {
    const char* architecture;  ///< OCI's and Debian's.
    const char* machine;       ///< The kernel's, rpm's, a wheel's and qemu's.
    const char* conda;
    const char* nvidia;  ///< In the manifests of its redistributable archives.
    const char* loader;  ///< glibc's.
    uint16_t elf_machine;
    uint32_t loader_cache_flags;
  };

  Platform() = default;
  static std::vector<Platform> all();
  /// The one that this program is compiled for.
  static Platform host();
  /// From "linux/arm64"; nothing for one that is not supported.
  static std::optional<Platform> find(std::string_view text);
  /// Throws InvalidInput instead.
  static Platform parse(std::string_view text);

  const Names* operator->() const { return &kNames.at(index_); }
  std::string str() const { return std::string("linux/") + (*this)->architecture; }
  /// Debian's directory for its libraries: "aarch64-linux-gnu".
  std::string triplet() const { return (*this)->machine + std::string("-linux-gnu"); }
  /// Where distributions keep glibc.
  std::vector<std::string> library_directories() const;

  auto operator<=>(const Platform&) const = default;  // NOLINT(modernize-use-nullptr)

 private:
  static const std::array<Names, 2> kNames;
  explicit Platform(size_t index) : index_(index) {}

  size_t index_ = 0;
};

}  // namespace cudaimg
