#pragma once

#include "base/handle.h"
#include "base/platform.h"
#include "base/text.h"
#include "os/libsolv.h"
#include "os/pin.h"
#include "store/cache.h"

namespace cudaimg {

class IdQueue {
 public:
  IdQueue() { queue_init(&queue_); }
  IdQueue(const IdQueue&) = delete;
  IdQueue& operator=(const IdQueue&) = delete;
  ~IdQueue() { queue_free(&queue_); }

  Queue* get() { return &queue_; }
  std::vector<Id> items() const { return {queue_.elements, queue_.elements + queue_.count}; }

 private:
  Queue queue_{};
};

/// Has one of libsolv's readers add `text` to `repo`. Throws if that returns an error.
void read_into(Repo* repo, const std::string& text, const std::function<int(FILE*)>& reader);

/// Every package of some repositories, loaded into libsolv.
class PackagePool {
 public:
  PackagePool(PackageFormat format, Platform platform);

  Pool* get() const { return pool_.get(); }

  struct Archive {
    std::string name;
    std::string mirror;
    int priority;
    std::string keys = {};  ///< As in OsPins.
  };
  /// Adds one list of an archive's packages. `parse` is slow, so its result is kept under `list`.
  Repo* add(const Archive& archive, const Digest& list, const Cache& cache,
            const std::function<void(Repo*)>& parse);
  /// For what the system has already.
  Repo* add_installed() const;
  /// Call after the last change, and before any query.
  void seal() const;

  std::vector<Id> all() const;
  Solvable* at(Id package) const { return pool_id2solvable(get(), package); }
  std::string name_of(Id package) const { return pool_id2str(get(), at(package)->name); }
  std::string version_of(Id package) const { return pool_id2str(get(), at(package)->evr); }
  bool is_installed(Id package) const { return at(package)->repo == get()->installed; }

  /// The packages that satisfy a dependency.
  std::vector<Id> providers(Id dependency) const;
  /// A package's Pre-Depends, or its other dependencies.
  std::vector<Id> dependencies(Id package, bool early) const;
  /// The packages called `name`, newest first.
  std::vector<Id> named(const std::string& name) const;

  OsPin pin(Id package) const;
  /// The format and the archives, without packages.
  const OsPins& origins() const { return origins_; }
  std::map<std::string, Snapshot>& snapshots() { return origins_.snapshots; }

 private:
  Handle<Pool, pool_free> pool_;
  OsPins origins_;
};

}  // namespace cudaimg
