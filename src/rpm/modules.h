#pragma once

#include <map>
#include <set>

#include "archive/root.h"
#include "base/text.h"

namespace cudaimg {

/// Which packages RHEL 8 and 9's modules hide. A module offers one set of packages in several
/// streams, of which only the enabled or default one counts.
class ModuleFilter {
 public:
  /// `lists` is the text of each repository's modules.yaml. `root` says which streams are enabled.
  ModuleFilter(const Strings& lists, const Root& root);

  /// `version` is [EPOCH:]VERSION-RELEASE. See RpmSource for `overrides`.
  bool hides(const std::string& name, const std::string& version, bool overrides) const;

 private:
  /// Whether each NAME-EPOCH:VERSION-RELEASE of a module is in an active stream.
  std::map<std::string, bool> modular_;
  std::set<std::string> active_names_;
};

}  // namespace cudaimg
