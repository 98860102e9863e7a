#pragma once

#include <optional>

#include "base/file.h"
#include "base/location.h"
#include "base/text.h"

namespace cudaimg {

inline constexpr const char* kWheelsOnlyHint =
    "cudaimg installs wheels only: build one with `pip wheel`, and list the file";

/// The spec's `pip:`.
struct PipRequest {
  std::vector<Located<std::string>> lines;   ///< As in requirements.txt.
  std::optional<Located<std::string>> from;  ///< A uv.lock, pylock.toml or pyproject.toml.
  Strings exclude;                           ///< Normalized names.
  Strings overrides;
  Strings indexes;
  Strings find_links;
  bool bytecode = true;
};

/// The request's lines with the files that `-r` and `-c` name spliced in, without comments. Only
/// uv interprets them; this tells whether they have changed. Paths are relative to `directory`.
Strings flatten_requirements(const PipRequest& request, const fs::path& directory);

}  // namespace cudaimg
