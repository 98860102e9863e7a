#include "debian/os_layer.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/embedded.h"
#include "debian/deb_file.h"
#include "debian/mirrors.h"
#include "sandbox/stage.h"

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

/// Runs dpkg in a scratch root, and captures what that changes.
class Installation {
 public:
  /// `base` is the layers to start from, if any.
  Installation(const DebPins& pins, std::span<const Layer> base, Workspace& workspace)
      : pins_(pins),
        workspace_(workspace),
        staging_(workspace.cache().scratch()),
        stage_(base, workspace.cache()) {
    // A new system's layer must hold the mount points too.
    if (base.empty()) {
      for (const char* name : {"dev", "proc", "tmp"}) fs::remove(root().directory() / name);
    }
    changes_ = stage_.watch();
    for (const auto& [name, pin] : pins_.packages) steps_[pin.step].push_back(name + ".deb");
  }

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

  /// Puts enough in an empty root for dpkg to run, with /usr merged.
  void bootstrap(const std::string& sources) {
    for (const std::string name : {"bin", "sbin", "lib", "lib64"}) {
      fs::create_directories(root().directory() / "usr" / name);
      fs::permissions(root().directory() / "usr" / name, fs::perms(0755));
      fs::create_directory_symlink("usr/" + name, root().directory() / name);
    }
    for (const std::string& file : steps_[0]) extract_deb(staging_ / file, root());
    write_file(staging_ / "debian.sources", sources);
    run_script("os/debian-bootstrap.sh");
  }

  Layer install(Compression compression) {
    run_script("os/debian-prepare.sh");
    for (const auto& [step, files] : steps_) {
      Strings command = {"dpkg",
                         "--install",
                         "--abort-after=1",
                         "--auto-deconfigure",
                         "--force-unsafe-io",
                         "--force-confold"};
      // The core's packages depend on each other in circles, and their files are in place already.
      if (step == 0) command.emplace_back("--force-depends");
      for (const std::string& file : files) command.push_back("/tmp/" + file);
      run(command);
    }
    run_script("os/debian-finish.sh");
    LayerWriter layer(workspace_.cache().blobs(), compression, workspace_.processors().count());
    changes_->write_changes(layer);
    return layer.finish();
  }

 private:
  const Root& root() const { return stage_.root(); }

  void run(const Strings& command) {
    stage_.run({.title = "`" + command[0] + "`",
                .arguments = command,
                .env = {{"DEBCONF_NONINTERACTIVE_SEEN", "true"}},
                .binds = {{staging_.path(), "/tmp", true}}});
  }

  void run_script(std::string_view name) { run({"sh", "-c", std::string(embedded(name))}); }

  const DebPins& pins_;
  Workspace& workspace_;
  TempPath staging_;
  Stage stage_;
  std::optional<ChangeCapture> changes_;
  std::map<int, Strings> steps_;
};

}  // namespace

Strings debian_layer_inputs(const DebPins& pins) {
  Strings inputs;
  for (const auto& [path, text] : embedded_files()) {
    if (path.starts_with("os/debian-")) inputs.emplace_back(text);
  }
  for (const auto& [archive, mirror] : pins.mirrors) inputs.push_back(mirror);
  for (const auto& [name, pin] : pins.packages) {
    inputs.push_back(fmt::format("{} {} {}", name, pin.step, pin.blob.digest.str()));
  }
  return inputs;
}

Layer build_debian_layer(const DebianRelease& release, const DebPins& pins, Compression compression,
                         Workspace& workspace) {
  Installation installation(pins, {}, workspace);
  installation.fetch_packages();
  return workspace.processors().run(Slots::kUrgent, [&] {
    installation.bootstrap(apt_sources(release, pins));
    return installation.install(compression);
  });
}

Layer build_packages_layer(std::span<const Layer> base, const DebPins& pins,
                           Compression compression, Workspace& workspace) {
  Installation installation(pins, base, workspace);
  installation.fetch_packages();
  return workspace.processors().run(Slots::kUrgent,
                                    [&] { return installation.install(compression); });
}

}  // namespace cudaimg
