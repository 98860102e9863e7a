#pragma once

#include "base/file.h"

namespace cudaimg {

/// The path that starts this cudaimg again. A release runs under its own loader, and has a launcher
/// beside that.
inline fs::path this_program() {
  const fs::path running = fs::read_symlink("/proc/self/exe");
  return running.filename() == "ld.so" ? running.parent_path() / "cudaimg" : running;
}

}  // namespace cudaimg
