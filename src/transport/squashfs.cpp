#include "transport/squashfs.h"

#include <fmt/core.h>

#include "archive/root_writer.h"
#include "oci/unpack.h"

namespace cudaimg {
namespace {

std::string shell_words(Strings words) {
  for (std::string& word : words) word = shell_word(word);
  return join(words, " ");
}

/// Starts the image's command; arguments take the place of `cmd`.
std::string start_script(const RunConfig& config) {
  return fmt::format("[ $# -gt 0 ] || set -- {}\nexec {} \"$@\"\n", shell_words(config.cmd),
                     shell_words(config.entrypoint));
}

void add_runtime_files(const RunConfig& config, const Root& root) {
  RootWriter writer(root);
  std::string exports;
  std::string assignments;
  for (const auto& [name, value] : config.env) {
    if (match(name, R"([A-Za-z_]\w*)").empty()) continue;  // No shell can set it.
    exports += fmt::format("export {}={}\n", name, shell_word(value));
    if (value.find('\n') == std::string::npos) assignments += fmt::format("{}={}\n", name, value);
  }
  writer.add_file(".singularity.d/env/10-docker2singularity.sh", "#!/bin/sh\n" + exports, 0755);
  writer.add_file(".singularity.d/runscript", "#!/bin/sh\n" + start_script(config), 0755);
  writer.add_file("etc/environment", assignments, 0644);
  writer.add_file(
      "etc/rc",
      fmt::format("cd {}\n{}", shell_word(config.workdir.empty() ? "/" : config.workdir),
                  start_script(config)),
      0644);
  // Both mount the host's copies over these.
  for (const char* path : {"etc/hosts", "etc/resolv.conf", "etc/fstab"}) {
    if (!root.has(path)) writer.add_file(path, "", 0644);
  }
}

}  // namespace

bool is_squashfs(const fs::path& file) {
  return fs::file_size(file) >= 4 && File::open(file).read_at(0, 4) == "hsqs";
}

fs::path find_mksquashfs() {
  if (const auto program = find_program("mksquashfs")) return *program;
  throw Error("mksquashfs is not on PATH", "install squashfs-tools");
}

void write_squashfs(const Image& image, const fs::path& path, Workspace& workspace) {
  const TempPath scratch = workspace.cache().scratch();
  // Apptainer and enroot run as the calling user, so owners mean nothing to them.
  const Root root = UnpackedLayers::into(scratch.path(), image.layers, false).root();
  add_runtime_files(image.run, root);
  const bool zstd = !image.layers.empty() && image.layers.back().media_type.ends_with("+zstd");
  const std::string time = std::to_string(kFileTime);
  const CommandResult result =
      run_command({.arguments = {"/usr/bin/env",
                                 "-u",
                                 "SOURCE_DATE_EPOCH",
                                 find_mksquashfs(),
                                 root.directory(),
                                 fs::absolute(path),
                                 "-noappend",
                                 "-quiet",
                                 "-no-progress",
                                 "-no-xattrs",
                                 "-exit-on-error",
                                 "-all-root",
                                 "-mkfs-time",
                                 time,
                                 "-all-time",
                                 time,
                                 "-mem",
                                 "256M",
                                 "-processors",
                                 std::to_string(workspace.processors().count()),
                                 "-comp",
                                 zstd ? "zstd" : "gzip",
                                 "-Xcompression-level",
                                 "3"}});
  if (result.status != 0) throw Error("mksquashfs failed:" + last_lines(result.err, 10));
}

}  // namespace cudaimg
