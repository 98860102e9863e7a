#include "python/names.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace cudaimg {
namespace {

constexpr int kUnfit = -1;

/// The minor glibc version that a platform tag needs; 0 for `any`, and 1 for an untagged Linux.
int rank_platform(const std::string& tag, const WheelTarget& target) {
  static const std::map<std::string, int> named = {
      {"linux", 1}, {"manylinux1", 5}, {"manylinux2010", 12}, {"manylinux2014", 17}};
  if (tag == "any") return 0;
  const std::string machine = fmt::format("_{}", target.platform->machine);
  if (!tag.ends_with(machine)) return kUnfit;
  const std::string system = tag.substr(0, tag.size() - machine.size());
  for (int minor = target.glibc.field(1); minor >= 5; --minor) {
    if (system == fmt::format("manylinux_2_{}", minor)) return minor;
  }
  const auto found = named.find(system);
  return found == named.end() || found->second > target.glibc.field(1) ? kUnfit : found->second;
}

/// The Python and ABI tags that a CPython accepts, worst first.
Strings interpreter_tags(const Version& python) {
  const int minor = python.field(1);
  Strings tags;
  for (int older = 0; older < minor; ++older) tags.push_back(fmt::format("py3{}-none", older));
  tags.insert(tags.end(), {"py3-none", fmt::format("py3{}-none", minor)});
  for (int older = 2; older < minor; ++older) tags.push_back(fmt::format("cp3{}-abi3", older));
  tags.insert(tags.end(), {fmt::format("cp3{}-none", minor), fmt::format("cp3{}-abi3", minor),
                           fmt::format("cp3{0}-cp3{0}{1}", minor, minor < 8 ? "m" : "")});
  return tags;
}

}  // namespace

std::string normalize_package_name(std::string_view name) {
  return join(split(lowercase(name), "-_."), "-");
}

std::string required_package(std::string_view line) {
  const std::string_view name = line.substr(0, line.find_first_of(" \t[(=<>~!;@"));
  const bool file = name.ends_with(".whl") || name.ends_with(".zip") || name.ends_with(".tar.gz");
  return file || match(name, R"([A-Za-z0-9][\w.-]*)").empty() ? "" : normalize_package_name(name);
}

std::optional<std::vector<int>> rank_wheel(std::string_view file_name, const WheelTarget& target) {
  if (!file_name.ends_with(".whl")) return std::nullopt;
  const Strings parts = split(file_name.substr(0, file_name.size() - 4), "-");
  if (parts.size() != 5 && parts.size() != 6) return std::nullopt;

  int platform = kUnfit;
  for (const std::string& tag : split(parts.back(), ".")) {
    platform = std::max(platform, rank_platform(tag, target));
  }
  int interpreter = kUnfit;
  const Strings accepted = interpreter_tags(target.python);
  for (const std::string& python : split(parts[parts.size() - 3], ".")) {
    for (const std::string& abi : split(parts[parts.size() - 2], ".")) {
      const auto found = std::ranges::find(accepted, join({python, abi}, "-"));
      if (found == accepted.end()) continue;
      interpreter = std::max(interpreter, static_cast<int>(found - accepted.begin()));
    }
  }
  if (platform == kUnfit || interpreter == kUnfit) return std::nullopt;
  const Strings build = parts.size() == 6 ? match(parts[2], R"((\d{1,9})(.*))") : Strings();
  std::vector rank{platform > 0 ? 1 : 0, interpreter, platform,
                   build.empty() ? -1 : std::stoi(build[1])};
  if (!build.empty()) rank.insert(rank.end(), build[2].begin(), build[2].end());
  return rank;
}

}  // namespace cudaimg
