#pragma once

#include "init/draft.h"

namespace cudaimg {

/// "FILE:line: text" for each note, in the order of the lines. Paths are relative to `directory`.
Strings format_notes(const Draft& draft, const fs::path& directory);

/// The settled draft as a commented spec.
std::string render_spec(const Draft& draft, const fs::path& source);

}  // namespace cudaimg
