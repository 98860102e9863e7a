#pragma once

#include "store/cache.h"

namespace cudaimg {

/// The two headers at the start of a package. The second lists the files and holds the hashes of
/// the rest, which rpm checks as it installs.
class RpmFile {
 public:
  explicit RpmFile(const fs::path& rpm);

  /// Throws unless one of `keys` has signed the header. The key may have expired since, so that a
  /// lock still builds years later.
  void check_signature(const std::string& keys, const Cache& cache) const;
  /// Throws at a path that no image can hold.
  void check_paths() const;

 private:
  std::string signatures_;
  std::string header_;
};

}  // namespace cudaimg
