#pragma once

#include <functional>

#include "init/draft.h"

namespace cudaimg {

/// Adds a requirement that needs no local file. It replaces an earlier one for its package.
void add_requirement(const Located<std::string>& requirement, Draft& draft);

/// Adds `-r FILE` or `-c FILE`.
void add_requirements_file(const std::string& option, const fs::path& file, const Location& where,
                           Draft& draft);

/// Finds the project's file or directory behind a path that a command names.
using FindLocal = std::function<std::optional<fs::path>(const std::string&)>;

/// Adds what `pip install ARGUMENTS` installs. If the spec cannot say it, adds nothing and returns
/// the argument that is in the way.
std::optional<std::string> add_pip_install(const Strings& arguments, const Location& where,
                                           const FindLocal& find, Draft& draft);

/// Adds a line of a requirements file whose paths are relative to `directory`.
void add_requirement_line(const Located<std::string>& line, const fs::path& directory,
                          Draft& draft);

}  // namespace cudaimg
