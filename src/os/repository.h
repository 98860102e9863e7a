#pragma once

#include <optional>

#include "base/digest.h"
#include "base/file.h"
#include "base/location.h"
#include "base/text.h"

namespace cudaimg {

/// Of two repositories that have a package, the one with the higher priority supplies it.
inline constexpr int kDefaultPriority = 500;

/// An item of `repositories:`. docs/repositories.md describes the fields.
struct OsRepository {
  std::string name;  ///< For messages and the lock, so without a login.
  std::string url;   ///< Empty for more components of the system's own archive.
  std::string suite = {};
  Strings components = {};
  std::string keys = {};  ///< In OpenPGP's binary form.
  std::optional<int> priority = {};
  Location where = {};
};
using OsRepositories = std::vector<OsRepository>;

/// NVIDIA's local installer: one package that holds a repository.
struct CudaInstaller {
  /// The repository's name, and what the lock has in place of its address.
  static constexpr const char* kArchive = "cuda.installer";

  std::string url;  ///< Empty if there is a path.
  fs::path path;
  std::optional<Digest> sha256;
  Location where;
};

}  // namespace cudaimg
