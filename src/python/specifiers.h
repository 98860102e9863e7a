#pragma once

#include "base/version.h"

namespace cudaimg {

/// Whether `python` satisfies a `requires-python`, such as ">=3.9,<3.13". A version of two numbers
/// does if any of its releases would.
bool allows_python(const std::string& specifiers, const Version& python);

}  // namespace cudaimg
