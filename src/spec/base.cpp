#include "spec/base.h"

#include <fmt/core.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>

#include "base/embedded.h"

namespace cudaimg {
namespace {

/// Each short name, such as "rocky:9", with its image.
std::map<std::string, std::string> short_names() {
  std::map<std::string, std::string> images;
  for (const auto& system : YAML::Load(std::string(embedded("os/images.yaml")))) {
    for (const YAML::Node& version : system.second["versions"]) {
      images[system.first.Scalar() + ":" + version.Scalar()] =
          replace_all(system.second["image"].Scalar(), "{}", version.Scalar());
    }
  }
  return images;
}

/// A slip in a short name would otherwise send the build to Docker Hub.
void check_for_slip(const std::string& text, Strings known) {
  for (const DebianRelease& release : DebianRecipe::get().releases) known.push_back(release.name);
  const auto [system, version] = cut(text, ':');
  Strings systems;
  for (const std::string& name : known) systems.emplace_back(cut(name, ':').first);
  const bool on_hub_too = system == "debian" || system == "ubuntu" || system == "centos";
  if (on_hub_too || did_you_mean(system, systems).empty()) return;
  throw InvalidInput(fmt::format("unknown base `{}`", text), suggest(text, known));
}

}  // namespace

Base parse_base(const std::string& text, const fs::path& directory) {
  const bool bare = text.find('/') == std::string::npos && !text.starts_with("oci") &&
                    !text.starts_with("docker-archive:");
  const std::string name = bare ? lowercase(text) : text;
  if (const DebianRelease* release = DebianRecipe::get().find(name)) return release;
  const auto images = short_names();
  if (images.contains(name)) return ImageName::parse(images.at(name));
  if (bare) {
    Strings known;
    for (const auto& [short_name, image] : images) known.push_back(short_name);
    check_for_slip(name, known);
  }
  ImageReference reference = parse_reference(name);
  if (auto* layout = std::get_if<LayoutReference>(&reference)) {
    layout->directory = (directory / layout->directory).lexically_normal();
  } else if (auto* file = std::get_if<FileReference>(&reference)) {
    file->file = (directory / file->file).lexically_normal();
  }
  return reference;
}

}  // namespace cudaimg
