#pragma once

#include <optional>

#include "base/file.h"
#include "base/location.h"
#include "base/text.h"

namespace cudaimg {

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

/// A request's lines with the files that `-r` and `-c` name spliced in, without comments, and
/// sorted by kind.
struct Requirements {
  std::vector<Located<std::string>> packages;
  Strings constraints;
  /// In the form `--name VALUE`, with a directory as seen from the spec's.
  Strings options;

  /// The values of each use of an option; one without a value gives an empty text.
  Strings option(std::string_view name) const;
  bool has(std::string_view name) const { return !option(name).empty(); }
  Strings all_lines() const;
};

/// Paths are relative to `directory`. `from` is left out.
Requirements read_requirements(const PipRequest& request, const fs::path& directory);

/// Replaces `${NAME}` with the variable if it is set, as pip does.
std::string with_variables(std::string line);

}  // namespace cudaimg
