#include "rpm/rpm_layer.h"

#include <fmt/core.h>

#include "os/installation.h"
#include "rpm/rpm_file.h"

namespace cudaimg {

Layer build_rpm_layer(std::span<const Layer> base, const OsPins& pins, Compression compression,
                      Workspace& workspace) {
  Installation installation(base, workspace);
  installation.for_each(pins, [&](const std::string& name) {
    const OsPin& pin = pins.packages.at(name);
    const fs::path file = fetch_package(name, pin, {pins.mirrors.at(pin.archive)}, workspace);
    if (pins.keys.contains(pin.archive)) {
      with_context(fmt::format("cannot trust the package `{}` from `{}`", name, pin.archive), [&] {
        check_rpm_signature(file, pins.keys.at(pin.archive), workspace.cache());
      });
    }
    fs::copy_file(file, installation.staging() / (name + ".rpm"));
  });
  return workspace.processors().run(Slots::kUrgent, [&] {
    installation.run_script("os/rpm-install.sh");
    return installation.finish(compression);
  });
}

}  // namespace cudaimg
