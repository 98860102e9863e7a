#pragma once

#include "archive/entry.h"
#include "store/file_pin.h"
#include "store/workspace.h"

namespace cudaimg {

/// Fetches a .conda or .tar.bz2 package, and passes on the files that it installs.
void read_conda_package(const FilePin& pin, Workspace& workspace, const EntrySink& sink);

}  // namespace cudaimg
