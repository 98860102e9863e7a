#include "debian/release.h"

#include <yaml-cpp/yaml.h>

#include "base/embedded.h"

namespace cudaimg {
namespace {

DebianRecipe load_recipe() {
  const YAML::Node data = YAML::Load(std::string(embedded("os/debian.yaml")));
  DebianRecipe recipe{.keyring = data["keyring"].Scalar(),
                      .archives = {},
                      .releases = {},
                      .python_companions = data["python_companions"].as<Strings>(),
                      .build_tools = data["build_tools"].as<Strings>(),
                      .toolchain_release = "debian:" + data["toolchain_release"].Scalar(),
                      .toolchain = data["toolchain"].as<Strings>()};
  for (const auto& archive : data["archives"]) {
    recipe.archives.push_back({archive.first.Scalar(), archive.second["variable"].Scalar(),
                               archive.second["suites"].as<Strings>(),
                               archive.second["fallback"].Scalar()});
  }
  for (const YAML::Node& release : data["releases"]) {
    recipe.releases.push_back(
        {"debian:" + release["version"].Scalar(), release["codename"].Scalar(),
         Version::leading(release["glibc"].Scalar()),
         Version::leading(release["python_version"].Scalar()), release["core"].as<Strings>(),
         release["packages"].as<Strings>(), release["python"].as<Strings>()});
  }
  return recipe;
}

}  // namespace

const DebianRecipe& DebianRecipe::get() {
  static const DebianRecipe recipe = load_recipe();
  return recipe;
}

const DebianRelease* DebianRecipe::find(std::string_view name) const {
  for (const DebianRelease& release : releases) {
    if (name == release.name || name == "debian:" + release.codename) return &release;
  }
  return nullptr;
}

Strings suites_of(const DebianArchive& archive, const DebianRelease& release) {
  Strings suites = archive.suites;
  for (std::string& suite : suites) suite = replace_all(suite, "{}", release.codename);
  return suites;
}

}  // namespace cudaimg
