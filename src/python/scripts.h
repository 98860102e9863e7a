#pragma once

#include <map>
#include <string>

namespace cudaimg {

/// The launchers that an entry_points.txt asks for, by command name.
std::map<std::string, std::string> entry_point_launchers(std::string_view entry_points);

/// Points a script that starts with `#!python` at the image's Python.
std::string with_venv_shebang(std::string_view script);

}  // namespace cudaimg
