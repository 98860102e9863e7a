#pragma once

#include <map>

#include "archive/entry.h"
#include "base/text.h"

namespace cudaimg {

/// Values that a step may read, and that must reach no layer and no log.
class Secrets {
 public:
  Secrets() = default;
  /// Each name's value is the file that an option NAME=FILE gives, or else the variable NAME, in
  /// its own or in upper case. Throws InvalidInput if there is none.
  Secrets(const Strings& names, const Strings& options);

  const std::map<std::string, std::string>& values() const { return values_; }
  void add(const Secrets& more) { values_.insert(more.values_.begin(), more.values_.end()); }
  std::string masked(std::string text) const;
  /// `content`, which throws instead of passing on a secret. Throws if the entry's names hold one.
  Content guarded(const Entry& entry, Content content) const;

 private:
  void check(Bytes bytes, const std::string& path) const;

  std::map<std::string, std::string> values_;
};

}  // namespace cudaimg
