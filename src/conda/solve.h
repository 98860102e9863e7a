#pragma once

#include "base/version.h"
#include "store/file_pin.h"
#include "store/workspace.h"

namespace cudaimg {

/// The conda-forge packages that satisfy `specs`, with their dependencies. micromamba resolves
/// them, with the user's own settings for mirrors.
FilePins solve_conda(const Strings& specs, const Version& glibc, Workspace& workspace);

}  // namespace cudaimg
