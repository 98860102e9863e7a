#pragma once

#include "lock/choose_packages.h"
#include "lock/lock.h"
#include "spec/variants.h"
#include "store/workspace.h"

namespace cudaimg {

struct LockOptions {
  bool locked = false;  ///< Refuse to change the lock.
  bool upgrade = false;
  Strings upgrade_packages;
};

/// The inspector of one image's source packages.
using Inspectors = std::function<Inspector(const Spec&)>;

/// The lock of all of a spec's variants. What is missing or stale is resolved and written first.
LockFile update_lock(const Variants& variants, const LockOptions& options,
                     const Inspectors& inspectors, Workspace& workspace);

/// Writes a build's layers to the spec's lock, if they are new to it and it can be written. A key
/// that it has keeps its record, unless `replace`.
void record_layers(const Spec& spec, LockFile& locks, LayerRecords layers, bool replace);

}  // namespace cudaimg
