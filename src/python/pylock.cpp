#include "python/pylock.h"

#include <fmt/core.h>
#include <toml++/toml.h>

#include <sstream>

#include "base/text.h"
#include "net/url.h"
#include "python/names.h"

namespace cudaimg {
namespace {

using Node = toml::node_view<const toml::node>;

OfferedWheel offer(Node package, Node file, const fs::path& directory) {
  OfferedWheel wheel{.name = package["name"].value_or(""),
                     .version = package["version"].value_or(""),
                     .url = file["url"].value_or(""),
                     .digest = std::nullopt,
                     .size = file["size"].value_exact<int64_t>()};
  if (const auto path = file["path"].value<std::string>()) {
    wheel.url = file_url((directory / *path).lexically_normal());
  }
  if (const auto hex = file["hashes"]["sha256"].value<std::string>()) {
    wheel.digest = Digest::from_hex(lowercase(*hex));
  }
  return wheel;
}

OfferedWheel best_wheel(Node package, const fs::path& directory, const WheelTarget& target) {
  std::vector<Node> files = {package["archive"]};
  for (size_t i = 0; package["wheels"][i]; ++i) files.push_back(package["wheels"][i]);

  std::optional<OfferedWheel> best;
  std::vector<int> best_rank;
  for (const Node file : files) {
    const OfferedWheel wheel = offer(package, file, directory);
    auto rank = rank_wheel(url_file_name(wheel.url), target);
    if (!rank) continue;
    rank->push_back(url_local_path(wheel.url) ? 1 : 0);
    if (*rank <= best_rank) continue;
    best = wheel;
    best_rank = *rank;
  }
  if (best) return *best;
  for (const char* kind : {"sdist", "directory", "archive", "vcs"}) {
    const Node source = package[kind];
    if (!source) continue;
    OfferedWheel found = offer(package, source, directory);
    found.kind = package["sdist"] ? OfferedWheel::Kind::sdist : OfferedWheel::Kind::direct;
    if (const auto commit = source["commit-id"].value<std::string>())
      found.url = fmt::format("git+{}@{}", found.url, *commit);
    if (const auto part = source["subdirectory"].value<std::string>())
      found.url += "#subdirectory=" + *part;
    if (!found.url.ends_with(".whl")) return found;
  }
  throw InvalidInput(fmt::format("`{}` has no wheel for Python {} and glibc {} on {}",
                                 package["name"].value_or(""), target.python.first(2).str(),
                                 target.glibc.str(), target.platform.str()));
}

}  // namespace

std::vector<OfferedWheel> read_pylock(const fs::path& path, const WheelTarget& target) {
  const toml::table lock = toml::parse(read_file(path));
  std::vector<OfferedWheel> wheels;
  for (size_t i = 0; lock["packages"][i]; ++i) {
    wheels.push_back(best_wheel(lock["packages"][i], path.parent_path(), target));
  }
  return wheels;
}

std::string preferences_pylock(const WheelVersions& versions) {
  toml::array packages;
  for (const auto& [name, version] : versions) {
    packages.push_back(toml::table{{"name", name}, {"version", version}});
  }
  std::ostringstream text;
  text << toml::table{{"lock-version", "1.0"}, {"created-by", "cudaimg"}, {"packages", packages}};
  return text.str();
}

}  // namespace cudaimg
