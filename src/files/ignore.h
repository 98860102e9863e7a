#pragma once

#include "base/file.h"
#include "base/text.h"

namespace cudaimg {

/// The schema that `init` writes beside a spec, for editors.
inline constexpr const char* kSchemaFile = ".cudaimg.schema.json";

/// What to leave out of a copied directory, in the syntax of .dockerignore.
class IgnoreRules {
 public:
  /// Leaves nothing out.
  IgnoreRules() = default;
  /// The rules of a project: its .dockerignore, and what a build itself writes or must not leak,
  /// which is `.git`, OCI layouts, temporary files and `outputs`.
  IgnoreRules(const fs::path& project, const std::vector<fs::path>& outputs);

  /// Adds patterns for what is in `directory`. One without a slash matches at any depth.
  IgnoreRules with(const fs::path& directory, const Strings& patterns) const;

  /// Paths are absolute and normal.
  bool ignores(const fs::path& path) const;
  /// Whether nothing below this ignored directory can be taken back in.
  bool prunes(const fs::path& directory) const;

 private:
  struct Rule {
    fs::path base;
    Strings parts;
    bool negated;
  };
  void add(const fs::path& base, std::string_view pattern, bool any_depth);
  bool is_output(const fs::path& path) const;

  std::vector<Rule> rules_;
  std::vector<fs::path> outputs_;
  bool project_ = false;
};

}  // namespace cudaimg
