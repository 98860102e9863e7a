#pragma once

#include "store/workspace.h"

namespace cudaimg {

struct GitCheckout {
  std::string commit;
  fs::path directory;  ///< In the cache, with the submodules and the history. Do not write to it.
};

/// Checks out a branch, tag or commit (the default branch if `revision` is empty) with the host's
/// git, and so with the user's logins. A commit that the cache has needs neither git nor the
/// network.
GitCheckout check_out(const std::string& url, const std::string& revision, Workspace& workspace);

}  // namespace cudaimg
