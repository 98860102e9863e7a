#include "build/locking.h"

namespace cudaimg {

Lock lock_spec(const Spec& spec, const LockOptions& options, Workspace& workspace) {
  return update_lock(spec, options, workspace);
}

}  // namespace cudaimg
