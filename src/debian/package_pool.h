#pragma once

#include "base/handle.h"
#include "debian/index.h"
#include "debian/libsolv.h"
#include "debian/pin.h"

namespace cudaimg {

/// Every package of some apt sources, loaded into libsolv.
class PackagePool {
 public:
  /// `status` is dpkg's list of what is installed already.
  PackagePool(const std::vector<AptSource>& sources, std::string_view status, Workspace& workspace);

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

  Handle<Pool, pool_free> pool_;
  Id essential_key_;
  std::vector<PackageIndex> indexes_;
};

}  // namespace cudaimg
