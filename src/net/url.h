#pragma once

#include <optional>
#include <string>

#include "base/file.h"

namespace cudaimg {

/// The scheme, host and port, in a form that can be compared. Empty if `url` has no host.
std::string url_origin(const std::string& url);

/// The last part of the path, with percent escapes decoded.
std::string url_file_name(const std::string& url);

/// What a file: URL names.
std::optional<fs::path> url_local_path(const std::string& url);

/// The file: URL of an absolute path.
std::string file_url(const fs::path& path);

/// Percent-encodes each part of a relative path.
std::string url_escape_path(const std::string& path);

}  // namespace cudaimg
