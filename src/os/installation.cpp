#include "os/installation.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/embedded.h"
#include "net/url.h"

namespace cudaimg {

Strings os_layer_inputs(const OsPins& pins) {
  Strings inputs;
  for (const auto& [path, text] : embedded_files()) {
    if (path.starts_with("os/" + pins.kind()) || path == "os/finish.sh") inputs.emplace_back(text);
  }
  for (const auto& [archive, mirror] : pins.mirrors) inputs.push_back(mirror);
  for (const auto& [archive, keys] : pins.keys) inputs.insert(inputs.end(), {archive, keys});
  for (const auto& [name, pin] : pins.packages) {
    inputs.push_back(fmt::format("{} {} {}", name, pin.step, pin.blob.digest.str()));
  }
  return inputs;
}

fs::path fetch_package(const std::string& name, const OsPin& pin, const Strings& mirrors,
                       Workspace& workspace) {
  // The name becomes a file's.
  if (match(name, R"(\w[\w+.-]*)").empty())
    throw Error(fmt::format("`{}` is not a valid name for a package", name));
  std::vector<Workspace::Address> addresses;
  for (const std::string& mirror : mirrors) {
    addresses.emplace_back([&] { return mirror + "/" + url_escape_path(pin.path); });
  }
  try {
    return workspace.fetch(pin.blob, addresses, Slots::kUrgent);
  } catch (const Error& error) {
    const auto* http = dynamic_cast<const HttpError*>(&error);
    std::throw_with_nested(Error(
        fmt::format("cannot fetch the package `{}` {}", name, pin.version),
        http != nullptr && http->status == 404
            ? fmt::format(
                  "the archive may have replaced it: run `cudaimg lock --upgrade-package {}`", name)
            : ""));
  }
}

Installation::Installation(std::span<const Layer> base, Workspace& workspace)
    : workspace_(workspace),
      staging_(workspace.cache().scratch()),
      stage_(base, workspace.cache()) {
  // A new system's layer must hold the mount points too.
  if (base.empty()) {
    for (const char* name : {"dev", "proc", "tmp"}) fs::remove(root().directory() / name);
  }
  changes_ = stage_.watch();
}

void Installation::for_each(const OsPins& pins,
                            const std::function<void(const std::string&)>& prepare) const {
  Strings names;
  for (const auto& [name, pin] : pins.packages) names.push_back(name);
  std::ranges::stable_sort(names, std::greater(),
                           [&](auto& name) { return pins.packages.at(name).blob.size; });
  parallel_for(names.size(), std::max(Workspace::kConnections, workspace_.processors().count()),
               [&](size_t i) {
                 with_context(fmt::format("cannot install `{}` {}", names[i],
                                          pins.packages.at(names[i]).version),
                              [&] { prepare(names[i]); });
               });
}

void Installation::run(const Strings& command, Environment env) {
  env["DEBCONF_NONINTERACTIVE_SEEN"] = "true";
  stage_.run({.title = "`" + command[0] + "`",
              .arguments = command,
              .env = env,
              .binds = {{staging_.path(), "/tmp", true}}});
}

void Installation::run_script(std::string_view name) {
  run({"sh", "-c", std::string(embedded(name))});
}

Layer Installation::finish(Compression compression) {
  run_script("os/finish.sh");
  LayerWriter layer(workspace_.cache().blobs(), compression, workspace_.processors().count());
  changes_->write_changes(layer);
  return layer.finish();
}

}  // namespace cudaimg
