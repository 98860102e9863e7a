#pragma once

#include "base/file.h"
#include "base/text.h"

namespace cudaimg {

struct Translation {
  std::string spec;  ///< Commented YAML.
  Strings notes;     ///< "FILE:line: text" for what was left out or changed.
};

/// The files of `directory` that `translate` reads, the most telling first.
std::vector<fs::path> find_project_files(const fs::path& directory);

/// A spec for `file`, to be saved in `directory`.
Translation translate(const fs::path& file, const fs::path& directory);

}  // namespace cudaimg
