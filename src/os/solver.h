#pragma once

#include <memory>

#include "base/location.h"
#include "base/platform.h"
#include "base/text.h"
#include "base/version.h"
#include "os/pin.h"

namespace cudaimg {

class PackagePool;

/// Chooses OS packages with libsolv. A subclass fills the pool from its kind of repository.
class OsSolver {
 public:
  using Wanted = std::vector<Located<std::string>>;

  virtual ~OsSolver();

  PackageFormat format() const;

  /// What must be installed for `wanted` (NAME or NAME=VERSION), without recommendations and never
  /// with NVIDIA's kernel driver. Versions in `keep` stay where the archive still has them.
  OsPins solve(const Wanted& wanted, bool with_python, const OsPins& keep) const;

  /// Without its epoch; nothing if there is no such package.
  std::optional<Version> newest_version(const std::string& name) const;
  /// The names of one archive's packages, or of all.
  Strings names_in(const std::string& archive = {}) const;

  /// The newest version of each named package, without its dependencies.
  OsPins pin_alone(const Strings& names) const;

 protected:
  /// `system` is how messages refer to the repositories.
  OsSolver(PackageFormat format, Platform platform, std::string system);

  PackagePool& pool() const { return *pool_; }

  /// What the system gets unasked.
  struct Basics {
    Strings required = {};
    Strings where_available = {};
  };
  virtual Basics basics(bool with_python) const = 0;
  /// Gives the pins their steps. `chosen` is their ids in the pool.
  virtual void order(const std::vector<int>& /*chosen*/, OsPins& /*pins*/) const {}

 private:
  std::string system_;
  std::unique_ptr<PackagePool> pool_;
};

}  // namespace cudaimg
