#pragma once

#include <optional>

#include "archive/root.h"
#include "python/pin.h"
#include "rootfs/generated.h"

namespace cudaimg {

inline const std::string kVenv = "opt/venv";
/// No real path holds the Python version, so that one layer serves every Python. The versioned
/// names are links.
inline const std::string kSitePackages = kVenv + "/lib/python/site-packages";
inline const std::string kVenvHeaders = kVenv + "/include/site/python";

/// The files that make /opt/venv a virtual environment of `python`.
/// With `inherit`, it also sees the packages that `python` has already.
void add_venv(const Interpreter& python, bool inherit, GeneratedFiles& files);

/// The first python3 on `search_path` in a root file system, which is run to learn its version.
std::optional<Interpreter> find_interpreter(const Root& root, const std::string& search_path);

}  // namespace cudaimg
