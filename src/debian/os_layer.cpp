#include "debian/os_layer.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/embedded.h"
#include "debian/deb_file.h"
#include "debian/mirrors.h"
#include "oci/capture.h"
#include "sandbox/sandbox.h"
#include "sandbox/virtual_owners.h"

namespace cudaimg {
namespace {

/// The image's apt sources name the mirrors in the lock, so they do not depend on the host.
std::string apt_sources(const DebianRelease& release, const DebPins& pins) {
  Strings paragraphs;
  for (const DebianArchive& archive : DebianRecipe::get().archives) {
    paragraphs.push_back(
        fmt::format("Types: deb\nURIs: {}\nSuites: {}\nComponents: main\nSigned-By: {}\n",
                    pins.mirrors.at(archive.name), join(suites_of(archive, release), " "),
                    DebianRecipe::get().keyring));
  }
  return join(paragraphs, "\n");
}

class Installation {
 public:
  Installation(const DebPins& pins, Workspace& workspace)
      : pins_(pins),
        workspace_(workspace),
        root_directory_(workspace.cache().scratch()),
        staging_(workspace.cache().scratch()) {}

  void fetch_packages() const {
    Strings names;
    for (const auto& [name, pin] : pins_.packages) names.push_back(name);
    std::ranges::stable_sort(names, std::greater(),
                             [&](auto& name) { return pins_.packages.at(name).blob.size; });
    parallel_for(names.size(), std::max(Workspace::kConnections, workspace_.processors().count()),
                 [&](size_t i) {
                   const fs::path deb = fetch_deb(names[i], pins_, workspace_);
                   workspace_.processors().run(Slots::kUrgent, [&] {
                     decompress_deb(deb, staging_ / (names[i] + ".deb"));
                   });
                 });
  }

  void install(const std::string& sources) {
    std::map<int, Strings> steps;
    for (const auto& [name, pin] : pins_.packages) steps[pin.step].push_back(name + ".deb");
    extract_core(steps[0]);
    run_script("os/debian-prepare.sh");
    for (const auto& [step, files] : steps) {
      Strings command = {"dpkg", "--install", "--abort-after=1", "--force-unsafe-io",
                         "--force-confnew"};
      // The core's packages depend on each other in circles, and their files are in place already.
      if (step == 0) command.emplace_back("--force-depends");
      for (const std::string& file : files) command.push_back("/tmp/" + file);
      run(command);
    }
    run_script("os/debian-finish.sh");
    const fs::path list = root().locate("etc/apt/sources.list.d/debian.sources");
    write_file(list, sources);
    fs::permissions(list, fs::perms(0644));
  }

  Layer capture() const {
    LayerWriter layer(workspace_.cache().blobs(), workspace_.processors().count());
    capture_tree(
        root_directory_.path(), [&](const struct stat& file) { return owners_.owner_of(file); },
        layer);
    return layer.finish();
  }

 private:
  Root root() const { return Root(root_directory_.path()); }

  /// Puts enough in place for dpkg to run, with /usr merged.
  void extract_core(const Strings& files) const {
    for (const std::string name : {"bin", "sbin", "lib", "lib64"}) {
      fs::create_directories(root_directory_ / "usr" / name);
      fs::permissions(root_directory_ / "usr" / name, fs::perms(0755));
      fs::create_directory_symlink("usr/" + name, root_directory_ / name);
    }
    for (const std::string& file : files) extract_deb(staging_ / file, root());
  }

  void run(const Strings& command) {
    run_build_step(
        {.root = root_directory_.path(),
         .binds = {{staging_.path(), "/tmp", true}},
         .command = command,
         .env = {{"DEBIAN_FRONTEND", "noninteractive"}, {"DEBCONF_NONINTERACTIVE_SEEN", "true"}},
         .owners = &owners_});
  }

  void run_script(std::string_view name) { run({"sh", "-c", std::string(embedded(name))}); }

  const DebPins& pins_;
  Workspace& workspace_;
  TempPath root_directory_;
  TempPath staging_;
  VirtualOwners owners_;
};

}  // namespace

Strings debian_layer_inputs(const DebianRelease& release, const DebPins& pins) {
  Strings inputs = {apt_sources(release, pins), std::string(embedded("os/debian-prepare.sh")),
                    std::string(embedded("os/debian-finish.sh"))};
  for (const auto& [name, pin] : pins.packages) {
    inputs.push_back(fmt::format("{} {} {}", name, pin.step, pin.blob.digest.str()));
  }
  return inputs;
}

Layer build_debian_layer(const DebianRelease& release, const DebPins& pins, Workspace& workspace) {
  Installation installation(pins, workspace);
  installation.fetch_packages();
  return workspace.processors().run(Slots::kUrgent, [&] {
    installation.install(apt_sources(release, pins));
    return installation.capture();
  });
}

}  // namespace cudaimg
