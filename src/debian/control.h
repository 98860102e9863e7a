#pragma once

#include <string_view>
#include <vector>

namespace cudaimg {

inline constexpr const char* kDpkgStatus = "var/lib/dpkg/status";

/// The paragraphs of a file in Debian's control format.
std::vector<std::string_view> control_paragraphs(std::string_view text);

/// The value of a field in one paragraph; empty if it has none.
std::string_view control_field(std::string_view paragraph, std::string_view name);

/// The paragraphs of dpkg's status file whose packages are installed.
std::vector<std::string_view> installed_paragraphs(std::string_view status);

}  // namespace cudaimg
