#pragma once

#include <map>

#include "store/blobs.h"

namespace cudaimg {

enum class PackageFormat { deb, rpm };

struct OsPin {
  std::string version;
  std::string archive;  ///< A key of `OsPins::mirrors`.
  std::string path;     ///< Within the archive.
  Blob blob;
  /// dpkg installs one step at a time. Step 0 is the essential core, and a package comes at least
  /// one step after its Pre-Depends. rpm finds its own order.
  int step = 0;

  bool operator==(const OsPin&) const = default;
};

/// An archive at one time, as its release file names them.
struct Snapshot {
  std::string label;
  std::string date;
};

struct OsPins {
  PackageFormat format = PackageFormat::deb;
  /// The address at which each archive was read.
  std::map<std::string, std::string> mirrors = {};
  /// For each archive whose packages carry their own signatures, its keys in binary form.
  std::map<std::string, std::string> keys = {};
  std::map<std::string, OsPin> packages = {};
  /// For each archive that a snapshot service keeps, the state in which it was read.
  std::map<std::string, Snapshot> snapshots = {};

  std::string kind() const { return format == PackageFormat::rpm ? "rpm" : "deb"; }
};

}  // namespace cudaimg
