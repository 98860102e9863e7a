#include "python/request.h"

#include <fmt/core.h>

#include <set>

namespace cudaimg {
namespace {

std::string without_comment(const std::string& line) {
  const std::string spaced = " " + replace_all(line, "\t", " ");
  return join(split(spaced.substr(0, spaced.find(" #")), " "), " ");
}

class Flattener {
 public:
  /// `prefix` marks the lines that are constraints.
  void add(const std::string& raw, const fs::path& directory, const std::string& prefix) {
    const std::string line = without_comment(raw);
    if (line.empty()) return;
    // uv would run such a project's build on the host, though it is told to build nothing.
    if (line.starts_with("-e") || line.starts_with("--editable")) {
      throw InvalidInput(fmt::format("`{}` is not a wheel", line), kWheelsOnlyHint);
    }
    const Strings include =
        match(line, R"((?:(-r|--requirement)|-c|--constraint)[ =]?(["']?)(.+?)\2)");
    if (include.empty() || include[3].find("://") != std::string::npos) {
      lines_.push_back(prefix + line);
      return;
    }
    const fs::path file = directory / include[3];
    if (!fs::is_regular_file(file)) {
      throw InvalidInput(fmt::format("there is no file `{}`", file.lexically_normal().string()));
    }
    const std::string inner_prefix = include[1].empty() ? "constraint: " : prefix;
    if (!seen_.insert(inner_prefix + fs::canonical(file).string()).second) return;
    for (const std::string& inner : split(replace_all(read_text(file), "\\\n", ""), "\r\n")) {
      add(inner, file.parent_path(), inner_prefix);
    }
  }

  const Strings& lines() const { return lines_; }

 private:
  Strings lines_;
  std::set<std::string> seen_;
};

}  // namespace

Strings flatten_requirements(const PipRequest& request, const fs::path& directory) {
  Flattener flattener;
  for (const Located<std::string>& line : request.lines) {
    try {
      flattener.add(line.value, directory, "");
    } catch (const InvalidInput& error) {
      throw LocatedError(line.where, error.what(), error.hint);
    }
  }
  return flattener.lines();
}

}  // namespace cudaimg
