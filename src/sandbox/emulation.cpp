#include "sandbox/emulation.h"

#include <fmt/core.h>

#include "base/process.h"

namespace cudaimg {
namespace {

std::string emulator_name(Platform platform) {
  return fmt::format("qemu-{}-static", platform->machine);
}

}  // namespace

std::optional<Emulation> Emulation::find(Platform platform) {
  if (platform == Platform::host()) return std::nullopt;
  const auto emulator = find_program(emulator_name(platform));
  if (!emulator) return std::nullopt;
  // The ELF header's type, ET_EXEC or ET_DYN, and its machine. The flags keep argv[0], and keep the
  // emulator open for a program that changes its root.
  return Emulation{*emulator,
                   fmt::format(R"(:qemu:M:16:\x02\x00\x{:02x}\x00:\xfe\xff\xff\xff:{}:POF)",
                               platform->elf_machine, kPlace)};
}

Error Emulation::missing(Platform platform) {
  const std::string name = emulator_name(platform);
  const bool installed = find_program(name).has_value();
  return Error(
      fmt::format("this host cannot run {} programs: {}", platform.str(),
                  installed ? "its kernel gives a sandbox no binfmt_misc"
                            : fmt::format("`{}` is not on PATH", name)),
      installed
          ? "use Linux 6.7 or newer, or register qemu with the host's binfmt_misc, with the flag F"
          : "install qemu-user-static");
}

}  // namespace cudaimg
