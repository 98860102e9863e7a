#include "base/ini.h"

#include "base/text.h"

namespace cudaimg {

std::map<std::string, IniSection> parse_ini(std::string_view text, std::string_view delimiters) {
  std::map<std::string, IniSection> sections;
  std::string section;
  std::string* value = nullptr;
  size_t key_indent = 0;
  for (const std::string& raw : split(text, "\r\n")) {
    const std::string_view line = trim(raw);
    if (line.empty() || line[0] == '#' || line[0] == ';') continue;
    const size_t indent = raw.find_first_not_of(" \t");
    if (value != nullptr && indent > key_indent) {
      value->append("\n").append(line);
    } else if (line.front() == '[' && line.back() == ']') {
      section = trim(line.substr(1, line.size() - 2));
      value = nullptr;
    } else if (const size_t at = line.find_first_of(delimiters); at != std::string_view::npos) {
      value = &sections[section][std::string(trim(line.substr(0, at)))];
      *value = trim(line.substr(at + 1));
      key_indent = indent;
    }
  }
  return sections;
}

}  // namespace cudaimg
