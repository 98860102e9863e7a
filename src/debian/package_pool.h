#pragma once

#include "base/handle.h"
#include "debian/index.h"
#include "debian/libsolv.h"
#include "debian/pin.h"

namespace cudaimg {

/// Every package of a Debian release, loaded into libsolv.
class PackagePool {
 public:
  PackagePool(const DebianRelease& release, Workspace& workspace);

  const DebianRelease& release() const { return release_; }
  Pool* get() const { return pool_.get(); }

  std::string name_of(Id package) const;
  /// Every package name, and the names of those marked Essential.
  Strings names() const;
  Strings essential_names() const;

  /// The packages that satisfy a dependency.
  std::vector<Id> providers(Id dependency) const;
  /// The packages called `name`, newest first.
  std::vector<Id> named(const std::string& name) const;

  DebPin pin(Id package) const;
  std::map<std::string, std::string> mirrors() const;

 private:
  void load(const PackageIndex& index, Workspace& workspace);
  void parse(const std::string& text, Repo* repo) const;

  const DebianRelease& release_;
  Handle<Pool, pool_free> pool_;
  Id essential_key_;
  std::vector<PackageIndex> indexes_;
};

}  // namespace cudaimg
