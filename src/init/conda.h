#pragma once

#include "init/requirements.h"

namespace cudaimg {

/// Adds what `conda ARGUMENTS` installs. False if it installs nothing, or needs a file that is not
/// the project's.
bool add_conda_install(const Strings& arguments, const Location& where, const FindLocal& find,
                       Draft& draft);

/// The command that `conda run` is given; any other as it is.
Strings without_conda_run(const Strings& words);

}  // namespace cudaimg
