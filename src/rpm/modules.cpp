#include "rpm/modules.h"

#include <fmt/core.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>

#include "base/ini.h"
#include "os/settings_files.h"
#include "rootfs/system.h"

namespace cudaimg {
namespace {

/// The active stream of each module. That of a disabled module is empty.
using Streams = std::map<std::string, std::string>;

/// A stream may be built several times, each for another stream of a module that it needs.
bool is_active(YAML::Node build, const Streams& streams) {
  const auto own = streams.find(build["name"].as<std::string>(""));
  if (own == streams.end() || own->second != build["stream"].as<std::string>("")) return false;
  const auto is_met = [&](YAML::Node choice) {
    const YAML::Node needs = choice["requires"];
    return std::all_of(needs.begin(), needs.end(), [&](const auto& need) {
      const auto active = streams.find(need.first.Scalar());
      const auto listed = need.second.template as<Strings>();
      if (active == streams.end() || listed.empty()) return true;
      const bool excludes = listed[0].starts_with('-');
      return (std::ranges::count(listed, (excludes ? "-" : "") + active->second) > 0) != excludes;
    });
  };
  const YAML::Node choices = build["dependencies"];
  return choices.size() == 0 || std::any_of(choices.begin(), choices.end(), is_met);
}

/// What `dnf module enable` and `disable` have noted replaces the defaults.
void apply_choices(const Root& root, Streams& streams) {
  for (const std::string& path : files_in(root, "etc/dnf/modules.d", {".module"})) {
    for (auto [name, fields] : parse_ini(read_or_empty(root, path), "=")) {
      if (fields["state"] == "enabled" || fields["state"] == "disabled")
        streams[name] = fields["stream"];
    }
  }
}

}  // namespace

ModuleFilter::ModuleFilter(const Strings& lists, const Root& root) {
  Streams streams;
  std::vector<YAML::Node> builds;
  for (const std::string& list : lists) {
    for (YAML::Node& document : YAML::LoadAll(list)) {
      const auto kind = document["document"].as<std::string>("");
      YAML::Node data = document["data"];
      if (kind == "modulemd") builds.push_back(data);
      if (kind == "modulemd-defaults" && data["stream"])
        streams[data["module"].Scalar()] = data["stream"].Scalar();
    }
  }
  apply_choices(root, streams);
  for (YAML::Node& build : builds) {
    const bool active = is_active(build, streams);
    for (const YAML::Node& artifact : build["artifacts"]["rpms"]) {
      const std::string& text = artifact.Scalar();
      if (text.ends_with(".src")) continue;
      bool& visible = modular_[text.substr(0, text.rfind('.'))];
      visible = visible || active;
      if (active) active_names_.insert(text.substr(0, text.rfind('-', text.find(':'))));
    }
  }
}

bool ModuleFilter::hides(const std::string& name, const std::string& version,
                         bool overrides) const {
  const auto found = modular_.find(
      fmt::format("{}-{}{}", name, version.find(':') == std::string::npos ? "0:" : "", version));
  return found != modular_.end() ? !found->second : !overrides && active_names_.contains(name);
}

}  // namespace cudaimg
