#include "build/findings.h"

#include <fmt/core.h>

namespace cudaimg {

std::vector<Warning> find_collisions(const std::vector<InstalledFile>& files) {
  std::map<std::pair<std::string, std::string>, Strings> collisions;
  std::unordered_map<std::string_view, const InstalledFile*> owners;
  for (const InstalledFile& file : files) {
    const InstalledFile& first = *owners.try_emplace(file.path, &file).first->second;
    if (first.checksum != file.checksum)
      collisions[{first.package, file.package}].push_back(file.path);
  }
  for (const InstalledFile& file : files) {
    const std::string_view path = file.path;
    for (size_t end = path.find('/'); end != Bytes::npos; end = path.find('/', end + 1)) {
      const auto in_the_way = owners.find(path.substr(0, end));
      if (in_the_way == owners.end()) continue;
      throw InvalidInput(fmt::format("`/{}` is a file in `{}` and a directory in `{}`",
                                     in_the_way->first, in_the_way->second->package, file.package),
                         "keep one of the two packages");
    }
  }
  std::vector<Warning> warnings;
  for (const auto& [packages, paths] : collisions) {
    const std::string more = paths.size() > 1 ? fmt::format(" and {} more", paths.size() - 1) : "";
    warnings.push_back(
        {"file-collision", fmt::format("`{}` and `{}` install different content at /{}{}",
                                       packages.first, packages.second, paths.front(), more)});
  }
  return warnings;
}

std::string format_warnings(const std::vector<Warning>& warnings) {
  std::string text;
  for (const Warning& warning : warnings) {
    text += fmt::format("{} {}{}", warning.id, warning.message, '\0');
  }
  return text;
}

std::vector<Warning> parse_warnings(std::string_view text) {
  std::vector<Warning> warnings;
  for (const std::string& item : split(text, std::string(1, '\0'))) {
    const auto [id, message] = cut(item, ' ');
    warnings.push_back({std::string(id), std::string(message)});
  }
  return warnings;
}

}  // namespace cudaimg
