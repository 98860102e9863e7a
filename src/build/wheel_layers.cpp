#include "build/wheel_layers.h"

#include <fmt/core.h>

#include <deque>

#include "base/embedded.h"
#include "build/grouping.h"
#include "python/bytecode.h"

namespace cudaimg {
namespace {

constexpr uint64_t kPiecedFrom = 4'000'000;

/// Yields a package's wheel.
using Fetch = std::function<fs::path(const std::string&)>;

struct Effort {
  size_t threads = 1;
  /// Set if the layer is to be stored as pieces of this, its one wheel.
  std::optional<Blob> origin = {};
};

/// Layers are made side by side, so only one that would hold up the rest gets several threads.
Effort effort_for(const PackageGroup& group, const WheelPins& pins, const BuildContext& context) {
  const size_t jobs = context.workspace.processors().count();
  // Each thread that compresses takes 2 MB, and several layers may have them at once.
  const size_t most = std::min<size_t>(jobs, 4);
  if (!group.files) return {most};
  uint64_t own = 0;
  uint64_t all = 1;
  for (const std::string& name : group.packages) own += pins.at(name).blob.size;
  for (const auto& [name, pin] : pins) all += pin.blob.size;
  Effort effort{std::min<size_t>(most, 1 + 2 * jobs * own / all)};
  if (context.options.push_only && context.options.compression == Compression::gzip &&
      !group.bytecode && group.packages.size() == 1 && own >= kPiecedFrom)
    effort.origin = pins.at(group.packages[0]).blob;
  return effort;
}

BuiltLayer build_layer(const PackageGroup& group, const WheelVersions& versions, const Fetch& fetch,
                       const Effort& effort, const BuildContext& context) {
  const size_t count = group.packages.size();
  const auto failure = [&](size_t i) {
    return fmt::format("cannot install `{}` {}", group.packages[i], versions.at(group.packages[i]));
  };
  Workspace& workspace = context.workspace;
  std::vector<fs::path> files(count);
  parallel_for(count, Workspace::kConnections,
               [&](size_t i) { files[i] = fetch(group.packages[i]); });

  std::deque<Wheel> wheels;
  std::deque<Bytecode> bytecodes;
  uint64_t size = 0;
  for (size_t i = 0; i < count; ++i) {
    with_context(failure(i), [&] {
      const Wheel& wheel = wheels.emplace_back(group.packages[i], files[i]);
      if (group.bytecode && context.lock.python) {
        bytecodes.emplace_back(wheel, *context.lock.python, context.base.root(), workspace);
      }
    });
    size += fs::file_size(files[i]);
  }

  // The largest layers go first, so that no processor is left with one at the end.
  return workspace.processors().run(size, [&] {
    std::optional<BlobOrigin> origin;
    if (effort.origin) origin = {&workspace.cache(), *effort.origin, files[0]};
    LayerWriter layer(workspace.cache().blobs(), context.options.compression, effort.threads,
                      origin);
    if (group.files) layer.expect(size);
    for (size_t i = 0; group.files && i < count; ++i)
      with_context(failure(i), [&] { wheels[i].install(layer); });
    for (const Bytecode& bytecode : bytecodes) bytecode.install(layer);
    return BuiltLayer{layer.finish()};
  });
}

bool has_bytecode(const BuildContext& context) {
  // Older bytecode cannot be checked by its source's hash.
  return context.spec.pip.bytecode && context.lock.python &&
         context.lock.python->version >= Version{3, 7};
}

/// What a group's layer depends on besides its wheels.
Strings common_inputs(const PackageGroup& group, const BuildContext& context) {
  if (!group.bytecode) return {};
  return {context.base.python_identity(), std::string(embedded("python/compile_batch.py"))};
}

}  // namespace

WheelLayers add_wheel_layers(const BuildContext& context, const WheelPins& pins,
                             LayerGraph::Role role, LayerGraph& graph) {
  WheelLayers layers;
  for (const PackageGroup& group : group_wheels(pins, has_bytecode(context))) {
    Strings inputs = common_inputs(group, context);
    WheelPins own;
    for (const std::string& name : group.packages) {
      inputs.insert(inputs.end(), {name, pins.at(name).blob.digest.str()});
      own.emplace(name, pins.at(name));
    }
    const auto make = [group, own, effort = effort_for(group, pins, context), &context] {
      return build_layer(
          group, versions_of(own),
          [&](const std::string& name) { return context.wheels.fetch(name, own.at(name)); }, effort,
          context);
    };
    layers.all.push_back(graph.add(group.name, inputs, make, role));
    if (is_nvidia_library(group.name)) layers.nvidia.push_back(layers.all.back());
  }
  return layers;
}

LayerGraph::Node add_built_wheel_layer(const BuildContext& context, const PackageMetadata& package,
                                       const LayerGraph::Node& wheel, LayerGraph& graph) {
  const PackageGroup group{package.name, {package.name}, true, has_bytecode(context)};
  Strings inputs = common_inputs(group, context);
  inputs.push_back(wheel.key.str());
  return graph.add(group.name, inputs, [group, wheel, version = package.version, &context] {
    return build_layer(
        group, {{group.name, version}},
        [&](const std::string&) { return wheel.result.get().facts_file(); }, {}, context);
  });
}

}  // namespace cudaimg
