#pragma once

#include "python/request.h"

namespace cudaimg {

/// What `pip.from` adds to a request.
struct ProjectFile {
  /// Lines as in requirements.txt, with paths as seen from the spec.
  Strings lines;
  /// The indexes that a lock's pins came from, which this host may not need or reach.
  Strings indexes;
  /// The indexes that `tool.uv.sources` names. A public package must not take the place of theirs.
  Strings preferred_indexes;
  std::string requires_python;
};

/// Reads the dependencies of a pyproject.toml, or the pins of a pylock.toml or uv.lock, without the
/// project itself and its development groups. `file` is relative to `directory`.
ProjectFile read_project_file(const Located<std::string>& file, const fs::path& directory);

}  // namespace cudaimg
