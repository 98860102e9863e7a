#pragma once

#include "store/workspace.h"

namespace cudaimg {

struct GitCheckout {
  std::string commit;
  /// The nearest, or empty. The checkout has no other, so later tags change nothing.
  std::string tag;
  fs::path directory;  ///< In the cache, with the submodules and the history. Do not write to it.
};

/// Checks out a branch, tag or commit (the default branch if `revision` is empty) with the host's
/// git, and so with the user's logins. Given a commit and its `tag`, a checkout in the cache needs
/// neither git nor the network.
GitCheckout check_out(const std::string& url, const std::string& revision,
                      const std::optional<std::string>& tag, Workspace& workspace);

/// Of a checkout's tar archive, among the vendored inputs.
std::string vendored_title(const std::string& commit, const std::string& tag);

}  // namespace cudaimg
