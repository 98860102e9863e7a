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

bool url_is_loopback(const std::string& url);

/// `reference`, which may be relative, as seen from `base`.
std::string url_resolve(const std::string& base, const std::string& reference);

/// Percent-encodes all but letters, digits and `-._~`.
std::string url_escape(const std::string& text);

/// `url` with one more query parameter.
std::string url_with(const std::string& url, const std::string& name, const std::string& value);

/// The file: URL of an absolute path.
std::string file_url(const fs::path& path);

/// Percent-encodes each part of a relative path.
std::string url_escape_path(const std::string& path);

}  // namespace cudaimg
