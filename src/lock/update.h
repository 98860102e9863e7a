#pragma once

#include "lock/choose_packages.h"
#include "lock/lock.h"
#include "spec/spec.h"
#include "store/workspace.h"

namespace cudaimg {

struct LockOptions {
  bool locked = false;  ///< Refuse to change the lock.
  bool upgrade = false;
  Strings upgrade_packages;
};

/// The spec's lock, which is resolved and written first if it is missing or stale.
Lock update_lock(const Spec& spec, const LockOptions& options, const Inspector& inspector,
                 Workspace& workspace);

/// Writes a build's layers to the spec's lock, if they are new to it and it can be written.
void record_layers(const Spec& spec, Lock lock, const LayerRecords& layers);

}  // namespace cudaimg
