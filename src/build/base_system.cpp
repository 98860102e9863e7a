#include "build/base_system.h"

#include "debian/os_layer.h"
#include "lock/request.h"
#include "oci/layer_writer.h"

namespace cudaimg {

BaseSystem::BaseSystem(const Spec& spec, const Lock& lock, LayerGraph& graph, Workspace& workspace)
    : workspace_(workspace), compression_(graph.compression()) {
  const DebianRelease* release = spec.debian();
  if (release == nullptr) {
    StoredImage stored = read_base(spec, lock.base_image, workspace);
    identity_ = python_identity_ = stored.digest().str();
    inherited_ = std::move(stored.image);
  } else {
    inherited_.run.cmd = {"bash"};
    inherited_.run.env = {{"LANG", "C.UTF-8"}};
  }
  std::optional<LayerGraph::Node> node;
  if (!lock.debs.packages.empty()) {
    Strings inputs = debian_layer_inputs(lock.debs);
    inputs.push_back(identity_);
    node = graph.add(
        release != nullptr ? release->name : Layer::kOsPackages, inputs, [this, release, &lock] {
          return BuiltLayer{
              release != nullptr
                  ? build_debian_layer(*release, lock.debs, compression_, workspace_)
                  : build_packages_layer(inherited_, lock.debs, compression_, workspace_)};
        });
    identity_ = node->key.str();
  }
  for (const auto& [name, pin] : lock.debs.packages) {
    if (name.find("python3.") != std::string::npos) python_identity_ += pin.blob.digest.str();
  }
  unpacked_ = std::async(std::launch::deferred, [this, node] {
    std::vector<Layer> layers = inherited_.layers;
    if (node) layers.push_back(node->result.get().layer);
    return workspace_.processors().run(
        Slots::kUrgent, [&] { return UnpackedLayers::cached(workspace_.cache(), layers); });
  });
}

Layer BaseSystem::layer_of(const GeneratedFiles& files) const {
  const Root base = root();
  const std::map<std::string, Entry> existing = unpacked_.get().entries();
  LayerWriter layer(workspace_.cache().blobs(), compression_, 1);
  for (const auto& [path, item] : files.items()) {
    Entry entry = item.entry;
    std::string parent;
    for (const std::string& name : split(base.resolve(parent_of(path)), "/")) {
      parent += name;
      const auto found = existing.find(parent);
      if (found != existing.end() && found->second.type == EntryType::directory)
        layer.add(found->second);
      parent += '/';
    }
    entry.path = parent + name_of(path);
    const std::string& content = item.content;
    layer.add(entry, [&](const Sink& sink) { sink(content); });
  }
  return layer.finish();
}

}  // namespace cudaimg
