#include "debian/os_layer.h"

#include <fmt/core.h>

#include <set>

#include "debian/deb_file.h"
#include "debian/mirrors.h"
#include "oci/unpack.h"
#include "os/installation.h"

namespace cudaimg {
namespace {

/// The image's apt sources name the mirrors in the lock, so they do not depend on the host.
std::string apt_sources(const DebianRelease& release, const OsPins& pins) {
  Strings paragraphs;
  for (const DebianArchive& archive : DebianRecipe::get().archives) {
    paragraphs.push_back(
        fmt::format("Types: deb\nURIs: {}\nSuites: {}\nComponents: main\nSigned-By: {}\n",
                    pins.mirrors.at(archive.name), join(suites_of(archive, release), " "),
                    DebianRecipe::get().keyring));
  }
  return join(paragraphs, "\n");
}

/// The files that dpkg is given in each step.
std::map<int, Strings> steps_of(const OsPins& pins) {
  std::map<int, Strings> steps;
  for (const auto& [name, pin] : pins.packages) steps[pin.step].push_back(name + ".deb");
  return steps;
}

void fetch_packages(const Installation& installation, const OsPins& pins, Workspace& workspace) {
  installation.for_each(pins, [&](const std::string& name) {
    const fs::path deb = fetch_deb(name, pins, workspace);
    workspace.processors().run(
        Slots::kUrgent, [&] { decompress_deb(deb, installation.staging() / (name + ".deb")); });
  });
}

/// Puts enough in an empty root for dpkg to run, with /usr merged.
void bootstrap(Installation& installation, const DebianRelease& release, Platform platform,
               const OsPins& pins) {
  const fs::path& root = installation.root().directory();
  for (const std::string& name :
       std::set<std::string>{"bin", "sbin", "lib", clean_path(parent_of(platform->loader))}) {
    fs::create_directories(root / "usr" / name);
    fs::permissions(root / "usr" / name, fs::perms(0755));
    fs::create_directory_symlink("usr/" + name, root / name);
  }
  const Strings core = steps_of(pins)[0];
  for (const std::string& file : core)
    extract_deb(installation.staging() / file, installation.root());
  write_file(installation.staging() / "debian.sources", apt_sources(release, pins));
  installation.run_script("os/debian-bootstrap.sh");
}

void run_dpkg(Installation& installation, const OsPins& pins) {
  for (const auto& [step, files] : steps_of(pins)) {
    Strings command = {
        "dpkg",           "--install", "--abort-after=1", "--auto-deconfigure", "--force-unsafe-io",
        "--force-confold"};
    // The core's packages depend on each other in circles. Their files are in place already, so
    // dpkg need only list the bulk of them.
    if (step == 0) {
      command.insert(command.end(), {"--force-depends", "--path-exclude=/usr/share/*",
                                     "--path-exclude=/usr/lib/*", "--path-exclude=/lib/*"});
    }
    for (const std::string& file : files) command.push_back("/tmp/" + file);
    // Any other locale costs each of the scripts' thousands of processes a dozen files.
    installation.run(command,
                     {{"PATH", fmt::format("/tmp/bin:{}", kDefaultPath)}, {"LC_ALL", "C"}});
  }
}

Layer finish(Installation& installation, const OsPins& pins, Compression compression) {
  run_dpkg(installation, pins);
  installation.run_script("os/debian-finish.sh");
  return installation.finish(compression);
}

}  // namespace

Layer build_debian_layer(const DebianRelease& release, Platform platform, const OsPins& pins,
                         Compression compression, Workspace& workspace) {
  OsPins core = pins;
  OsPins rest = pins;
  std::erase_if(core.packages, [](const auto& item) { return item.second.step > 0; });
  std::erase_if(rest.packages, [](const auto& item) { return item.second.step == 0; });

  Installation installation({}, workspace);
  fetch_packages(installation, core, workspace);
  parallel_for(2, 2, [&](size_t task) {
    if (task == 1) return fetch_packages(installation, rest, workspace);
    workspace.processors().run(Slots::kUrgent, [&] {
      bootstrap(installation, release, platform, core);
      installation.run_script("os/debian-prepare.sh");
      run_dpkg(installation, core);
    });
  });
  return workspace.processors().run(Slots::kUrgent, [&] {
    Layer layer = finish(installation, rest, compression);
    UnpackedLayers::adopt(workspace.cache(), layer, installation.root().directory());
    return layer;
  });
}

Layer build_packages_layer(std::span<const Layer> base, const OsPins& pins, Compression compression,
                           Workspace& workspace) {
  Installation installation(base, workspace);
  fetch_packages(installation, pins, workspace);
  return workspace.processors().run(Slots::kUrgent, [&] {
    installation.run_script("os/debian-prepare.sh");
    return finish(installation, pins, compression);
  });
}

}  // namespace cudaimg
