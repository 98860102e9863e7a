#include "files/ignore.h"

#include <fmt/core.h>
#include <fnmatch.h>
#include <unistd.h>

#include <algorithm>
#include <span>

#include "archive/entry.h"

namespace cudaimg {
namespace {

/// Whether the pattern matches the path or one of its parents; or with `or_below`, could match
/// something in it.
bool matches(std::span<const std::string> pattern, std::span<const std::string> path,
             bool or_below) {
  if (pattern.empty()) return true;
  if (path.empty()) return or_below;
  if (pattern[0] == "**") {
    return matches(pattern.subspan(1), path, or_below) ||
           matches(pattern, path.subspan(1), or_below);
  }
  return fnmatch(pattern[0].c_str(), path[0].c_str(), 0) == 0 &&
         matches(pattern.subspan(1), path.subspan(1), or_below);
}

/// Empty unless `path` is below `base`.
Strings parts_below(const fs::path& base, const fs::path& path) {
  const std::string prefix = base / "";
  return path.native().starts_with(prefix) ? split(path.native().substr(prefix.size()), "/")
                                           : Strings();
}

/// A layout, or an archive or squashfs that cudaimg wrote. Those it knows by their fixed time.
bool is_image(const fs::path& path) {
  constexpr uint64_t kSmallest = 1 << 20;  // glibc alone is larger.
  std::error_code other;
  const uint64_t size = fs::file_size(path, other);
  if (other) return fs::exists(path / "oci-layout", other);
  if (size < kSmallest || access(path.c_str(), R_OK) != 0) return false;
  const std::string start = File::open(path).read_at(0, 512);
  if (start.starts_with("hsqs")) return load<uint32_t>(start, 8) == kFileTime;
  return start.starts_with("oci-layout") &&
         start.find(fmt::format("{:o}", kFileTime)) != std::string::npos;
}

}  // namespace

IgnoreRules::IgnoreRules(const fs::path& project, const std::vector<fs::path>& outputs)
    : project_(true) {
  add(project, ".git", true);
  add(project, kSchemaFile, true);
  if (fs::is_regular_file(project / ".dockerignore")) {
    for (const std::string& line : split(read_text(project / ".dockerignore"), "\n")) {
      if (!line.starts_with('#')) add(project, line, false);
    }
  }
  for (const fs::path& output : outputs) {
    if (!output.empty()) outputs_.push_back(fs::weakly_canonical(fs::absolute(output)));
  }
}

void IgnoreRules::add(const fs::path& base, std::string_view pattern, bool any_depth) {
  pattern = trim(pattern);
  const bool negated = pattern.starts_with('!');
  if (negated) pattern = trim(pattern.substr(1));
  Strings parts = split(fs::path(pattern).lexically_normal().native(), "/");
  if (parts.empty() || parts[0] == ".") return;
  for (size_t i = 0; i < parts.size(); ++i) {
    if (parts[i].size() < 3 || !parts[i].starts_with("**")) continue;
    parts[i].erase(0, 1);
    parts.insert(parts.begin() + static_cast<long>(i), "**");
  }
  if (any_depth && parts.size() == 1 && !pattern.starts_with('/') && !pattern.starts_with("./"))
    parts.insert(parts.begin(), "**");
  rules_.push_back({base, parts, negated});
}

IgnoreRules IgnoreRules::with(const fs::path& directory, const Strings& patterns) const {
  IgnoreRules more = *this;
  if (project_ && parts_below(rules_[0].base, directory / "x").empty())
    more.add(directory, ".git", true);
  // The outputs are known by their real paths, and the directory may be reached through a link.
  const fs::path real = outputs_.empty() ? directory : fs::weakly_canonical(directory);
  for (const fs::path& output : outputs_) {
    if (output == real) more.outputs_.push_back(directory);
    if (!parts_below(real, output).empty())
      more.outputs_.push_back(directory / output.lexically_relative(real));
  }
  for (const std::string& pattern : patterns) more.add(directory, pattern, true);
  return more;
}

bool IgnoreRules::is_output(const fs::path& path) const {
  return std::ranges::count(outputs_, path) > 0 ||
         (project_ && TempPath::is_name(path.filename().native())) || (project_ && is_image(path));
}

bool IgnoreRules::ignores(const fs::path& path) const {
  bool ignored = false;
  for (const Rule& rule : rules_) {
    if (rule.negated == ignored && matches(rule.parts, parts_below(rule.base, path), false))
      ignored = !ignored;
  }
  return ignored || is_output(path);
}

bool IgnoreRules::prunes(const fs::path& directory) const {
  return is_output(directory) || std::ranges::none_of(rules_, [&](const Rule& rule) {
           return rule.negated && matches(rule.parts, parts_below(rule.base, directory), true);
         });
}

}  // namespace cudaimg
