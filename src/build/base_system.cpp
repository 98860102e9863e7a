#include "build/base_system.h"

#include "debian/os_layer.h"
#include "oci/layer_writer.h"

namespace cudaimg {

BaseSystem::BaseSystem(const Spec& spec, const Lock& lock, LayerGraph& graph, Workspace& workspace)
    : workspace_(workspace) {
  std::function<std::vector<Layer>()> layers;
  if (const DebianRelease* release = spec.debian()) {
    const LayerGraph::Node node =
        graph.add(release->name, debian_layer_inputs(*release, lock.debs), [=, &lock, &workspace] {
          return BuiltLayer{build_debian_layer(*release, lock.debs, workspace)};
        });
    layers = [node] { return std::vector{node.result.get().layer}; };
    inherited_.run.cmd = {"bash"};
    inherited_.run.env = {{"LANG", "C.UTF-8"}};
    identity_ = node.key.str();
    for (const auto& [name, pin] : lock.debs.packages) {
      if (name.find("python3.") != std::string::npos) python_identity_ += pin.blob.digest.str();
    }
  } else {
    StoredImage stored = read_layout(std::get<LayoutReference>(spec.base.value));
    inherited_ = std::move(stored.image);
    layers = [this] { return inherited_.layers; };
    identity_ = python_identity_ = stored.digest.str();
  }
  unpacked_ = std::async(std::launch::deferred, [layers, &workspace] {
    const std::vector<Layer> ready = layers();
    return workspace.processors().run(
        Slots::kUrgent, [&] { return UnpackedLayers::cached(workspace.cache(), ready); });
  });
}

Layer BaseSystem::layer_of(const GeneratedFiles& files) const {
  const Root base = root();
  const std::map<std::string, Entry> directories = unpacked_.get().directories();
  LayerWriter layer(workspace_.cache().blobs(), 1);
  for (const auto& [path, item] : files.items()) {
    Entry entry = item.entry;
    std::string parent;
    for (const std::string& name : split(base.resolve(parent_of(path)), "/")) {
      parent += name;
      if (directories.contains(parent)) layer.add(directories.at(parent));
      parent += '/';
    }
    entry.path = parent + name_of(path);
    const std::string& content = item.content;
    layer.add(entry, [&](const Sink& sink) { sink(content); });
  }
  return layer.finish();
}

}  // namespace cudaimg
