#pragma once

#include "base/process.h"

namespace cudaimg {

/// The only channel that is used.
inline const std::string kCondaChannel = "conda-forge";

/// `arguments` follow the program's name. Throws if there is no micromamba.
CommandResult run_micromamba(Strings arguments, const Environment& variables = {});

/// The address that a package's file has at this host's mirror of the channel.
std::string at_configured_mirror(const std::string& url);

}  // namespace cudaimg
