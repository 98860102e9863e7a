#pragma once

#include <map>

#include "archive/root.h"
#include "store/cache.h"

namespace cudaimg {

/// Where an image lists its packages, one "PURL NAME VERSION" a line.
inline const std::string kInventoryPath = "opt/cudaimg/packages";

/// The installed packages of an image.
class Inventory {
 public:
  Inventory() = default;
  explicit Inventory(std::string_view text);

  struct Package {
    std::string name;
    std::string version;
  };

  /// Adds the Debian, RPM, Python and conda packages of a root file system. rpm itself runs in
  /// `rpm_root`.
  void scan(const Root& root, const Root& rpm_root, const Cache& cache);
  void add(const std::string& type, const Package& package, const std::string& qualifiers = {});
  void add_python(const std::string& name, const std::string& version);

  /// By package URL.
  const std::map<std::string, Package>& packages() const { return packages_; }
  std::string str() const;

 private:
  void scan_os_packages(const Root& root, const Root& rpm_root, const Cache& cache);

  std::map<std::string, Package> packages_;
};

}  // namespace cudaimg
