#include "build/base_system.h"

#include <algorithm>

#include "build/conda_layers.h"
#include "check/read_contents.h"
#include "debian/os_layer.h"
#include "lock/request.h"
#include "oci/layer_writer.h"
#include "os/installation.h"
#include "os/installer.h"
#include "rpm/rpm_layer.h"

namespace cudaimg {

BaseSystem::BaseSystem(const Spec& spec, const Lock& lock, LayerGraph& graph, Workspace& workspace)
    : spec_(spec), workspace_(workspace), compression_(graph.compression()) {
  for (const OsRepository& repository : spec.repositories)
    workspace.http().add_login(repository.url);
  const DebianRelease* release = spec.debian();
  if (release == nullptr) {
    StoredImage stored = read_base(spec, lock.base_image, workspace);
    identity_ = python_identity_ = stored.digest().str();
    inherited_ = std::move(stored.image);
  } else {
    inherited_.platform = spec.platform;
    inherited_.run.cmd = {"bash"};
    inherited_.run.env = {{"LANG", "C.UTF-8"}};
  }

  if (!lock.debs.packages.empty()) {
    Strings inputs = os_layer_inputs(lock.debs);
    inputs.push_back(identity_);
    nodes_ = {graph.add(release != nullptr ? release->name : "OS packages", inputs, [this, &lock] {
      return BuiltLayer{install(lock.debs, inherited_.layers, compression_)};
    })};
    identity_ = nodes_[0].key.str();
  }
  for (const auto& [name, pin] : lock.debs.packages) {
    const bool is_python = lock.debs.format == PackageFormat::rpm
                               ? name == "python3"
                               : name.find("python3.") != std::string::npos;
    if (is_python) python_identity_ += pin.blob.digest.str();
  }
  if (lock.python_from_conda()) python_identity_ = lock.conda.at("python").blob.digest.str();
  for (const LayerGraph::Node& node : add_conda_layers(lock, graph, workspace)) {
    nodes_.push_back(node);
    identity_ += node.key.str();
  }
  unpacked_ = std::async(std::launch::deferred, [this] {
    const std::vector<Layer> all = layers();
    return workspace_.processors().run(
        Slots::kUrgent, [&] { return UnpackedLayers::cached(workspace_.cache(), all); });
  });
  LayerGraph::Nodes described;
  for (const Layer& layer : inherited_.layers) {
    described.push_back(graph.add(
        "base contents", {layer.blob.digest.str()},
        [layer, &workspace] {
          return facts_only(
              workspace.cache().blobs().add(read_contents(layer, workspace).serialize()),
              workspace.cache());
        },
        LayerGraph::Role::facts));
  }
  described.insert(described.end(), nodes_.begin(), nodes_.end());
  contents_ = std::async(std::launch::deferred, [described] { return contents_of(described); });
}

std::vector<Layer> BaseSystem::layers() const {
  std::vector<Layer> all = inherited_.layers;
  for (const Layer& layer : layers_of(nodes_)) all.push_back(layer);
  return all;
}

Layer BaseSystem::install(OsPins pins, std::span<const Layer> below,
                          Compression compression) const {
  if (spec_.installer && std::ranges::any_of(pins.packages, [](const auto& pin) {
        return pin.second.archive == CudaInstaller::kArchive;
      })) {
    pins.mirrors[CudaInstaller::kArchive] =
        installer_repository(*spec_.installer, pins.format, workspace_).url;
  }
  if (pins.format == PackageFormat::rpm)
    return build_rpm_layer(below, pins, compression, workspace_);
  return below.empty()
             ? build_debian_layer(*spec_.debian(), spec_.platform, pins, compression, workspace_)
             : build_packages_layer(below, pins, compression, workspace_);
}

FileTree tree_of(const std::vector<LayerContents>& layers) {
  FileTree tree;
  for (const LayerContents& layer : layers) tree.add_layer(layer.entries);
  return tree;
}

std::string kept_file(const std::vector<LayerContents>& layers, const std::string& path) {
  const auto top = std::find_if(layers.rbegin(), layers.rend(), [&](const LayerContents& layer) {
    return layer.files.contains(path);
  });
  return top == layers.rend() ? "" : top->files.at(path);
}

}  // namespace cudaimg
