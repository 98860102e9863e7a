#pragma once

#include <mutex>
#include <set>

#include "base/process.h"
#include "python/pin.h"
#include "python/pip_settings.h"
#include "python/request.h"
#include "python/uv_settings.h"
#include "store/workspace.h"

namespace cudaimg {

/// What to resolve.
struct PackageQuery {
  Strings requirements;  ///< Lines as in requirements.txt.
  Strings constraints = {};
  WheelVersions keep = {};  ///< Versions to stay with where they still fit.
  bool dependencies = true;
  /// The image's packages may be source packages, and follow the spec's constraints, overrides and
  /// exclusions. Tools are wheels, from the same indexes.
  bool for_image = false;
};

/// Runs uv's resolver for the image's Python and glibc, with the spec's and the host's indexes.
///
/// uv never runs a package's code here. Where it would build one to learn its dependencies, it is
/// told them instead, or told that there are none until someone knows better.
class Uv {
 public:
  /// `directory` is the spec's.
  Uv(const PipRequest& request, fs::path directory, WheelTarget target, Workspace& workspace);

  const Requirements& requirements() const { return requirements_; }
  /// The directories and pages of wheels, from the spec, its requirements and pip's settings.
  Strings find_links() const;

  /// uv prefers the versions in `output`, and then overwrites it. Returns its messages. Throws
  /// InvalidInput, with uv's explanation, if nothing satisfies the query.
  std::string compile(const PackageQuery& query, const fs::path& output) const;

  bool refresh = false;                   ///< Check cached answers against the indexes.
  std::vector<PackageMetadata> metadata;  ///< Of source packages.

  std::set<std::string> wheels_only;
  Strings overrides;
  Strings constraints;

 private:
  Strings trusted_hosts() const;
  Strings arguments(const PackageQuery& query, const fs::path& output) const;
  Strings link_options(const fs::path& scratch) const;
  Environment variables(const fs::path& scratch) const;
  bool assume_no_dependencies(const std::string& messages, std::set<std::string>& assumed) const;
  [[noreturn]] void throw_failure(const std::string& messages) const;

  const PipRequest& request_;
  fs::path directory_;
  WheelTarget target_;
  Workspace& workspace_;
  PipSettings pip_ = PipSettings::of_host();
  UvSettings own_ = UvSettings::of(directory_);
  Requirements requirements_;
  mutable std::mutex mutex_;
  mutable std::set<std::pair<std::string, std::string>> unknown_;  ///< Names and versions.
};

/// A uv.lock as the text of a pylock.toml.
std::string export_uv_lock(const fs::path& file);

}  // namespace cudaimg
