#pragma once

#include "base/error.h"
#include "base/file.h"
#include "base/platform.h"

namespace cudaimg {

/// How a sandbox runs another platform's programs. Since Linux 6.7 a user namespace can have a
/// binfmt_misc of its own, so the host need only have qemu. Failing that, the host's own applies.
struct Emulation {
  /// Where the sandbox has the emulator, which leaves no trace in its root.
  static constexpr const char* kPlace = "/dev/.qemu";
  static constexpr const char* kTable = "/proc/sys/fs/binfmt_misc";

  fs::path emulator;
  std::string rule;  ///< For binfmt_misc's `register`.

  /// Nothing for this host's platform, or without qemu.
  static std::optional<Emulation> find(Platform platform);
  /// The error for a program of `platform` that the kernel would not start.
  static Error missing(Platform platform);
};

}  // namespace cudaimg
