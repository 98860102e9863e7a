#include "rpm/rpm_layer.h"

#include <fmt/core.h>

#include "os/installation.h"
#include "rpm/rpm_file.h"

namespace cudaimg {

fs::path fetch_rpm(const std::string& name, const OsPins& pins, Workspace& workspace) {
  const OsPin& pin = pins.packages.at(name);
  return fetch_package(name, pin, {pins.mirrors.at(pin.archive)}, workspace);
}

Layer build_rpm_layer(std::span<const Layer> base, const OsPins& pins, Compression compression,
                      Workspace& workspace) {
  Installation installation(base, workspace);
  installation.for_each(pins, [&](const std::string& name) {
    const std::string& archive = pins.packages.at(name).archive;
    const fs::path file = fetch_rpm(name, pins, workspace);
    const RpmFile package(file);
    if (pins.keys.contains(archive)) {
      with_context(fmt::format("cannot trust the package `{}` from `{}`", name, archive),
                   [&] { package.check_signature(pins.keys.at(archive), workspace.cache()); });
    }
    package.check_paths();
    fs::copy_file(file, installation.staging() / (name + ".rpm"));
  });
  return workspace.processors().run(Slots::kUrgent, [&] {
    installation.run_script("os/rpm-install.sh");
    return installation.finish(compression);
  });
}

}  // namespace cudaimg
