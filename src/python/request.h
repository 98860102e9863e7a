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
  /// The packages and options, in their order.
  std::vector<Located<std::string>> as_written;

  /// The values of each use of an option; one without a value gives an empty text.
  Strings option(std::string_view name) const;
  bool has(std::string_view name) const { return !option(name).empty(); }
  Strings all_lines() const;
};

/// Paths are relative to `directory`. `from` is left out.
Requirements read_requirements(const PipRequest& request, const fs::path& directory);

/// Is told of a line that cannot be used. If it returns, the line is skipped.
using OnBadLine =
    std::function<void(const Location&, const std::string& problem, const std::string& hint)>;
Requirements read_requirements_file(const fs::path& file, OnBadLine on_bad_line);

/// With single spaces between its words.
std::string without_comment(const std::string& line);

/// The URLs in requirement lines, with their variables replaced.
Strings urls_in(const Strings& lines);

/// Replaces `${NAME}` with the variable if it is set, as pip does.
std::string with_variables(std::string line);

}  // namespace cudaimg
