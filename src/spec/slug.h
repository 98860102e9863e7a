#pragma once

#include <string>
#include <string_view>

namespace cudaimg {

/// What a tag or an image's name can hold of `text`: its letters and digits, and each dot between
/// two of them. Anything else between them becomes one dash: "debian-12" for "debian:12".
std::string slug(std::string_view text);

}  // namespace cudaimg
