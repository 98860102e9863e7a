#pragma once

#include <map>
#include <string>
#include <string_view>

namespace cudaimg {

using IniSection = std::map<std::string, std::string>;

/// Reads Python's INI dialect: keys keep their case, and a line indented further than its key
/// continues the value.
std::map<std::string, IniSection> parse_ini(std::string_view text, std::string_view delimiters);

}  // namespace cudaimg
