#include "build/wheel_layers.h"

#include <fmt/core.h>

#include <deque>
#include <sstream>

#include "base/embedded.h"
#include "build/grouping.h"
#include "python/bytecode.h"

namespace cudaimg {
namespace {

std::string describe_failure(const std::string& package, const Lock& lock) {
  return fmt::format("cannot install `{}` {}", package, lock.wheels.at(package).version);
}

BuiltLayer build_layer(const WheelGroup& group, const BuildContext& context) {
  const size_t count = group.packages.size();
  Workspace& workspace = context.workspace;
  std::vector<fs::path> files(count);
  parallel_for(count, Workspace::kConnections, [&](size_t i) {
    files[i] = context.wheels.fetch(group.packages[i], context.lock.wheels.at(group.packages[i]));
  });

  std::deque<Wheel> wheels;
  std::deque<Bytecode> bytecodes;
  uint64_t size = 0;
  for (size_t i = 0; i < count; ++i) {
    with_context(describe_failure(group.packages[i], context.lock), [&] {
      const Wheel& wheel = wheels.emplace_back(group.packages[i], files[i]);
      if (group.bytecode && context.lock.python) {
        bytecodes.emplace_back(wheel, *context.lock.python, context.base.root(), workspace);
      }
    });
    size += fs::file_size(files[i]);
  }

  // The largest layers go first, so that no processor is left with one at the end.
  return workspace.processors().run(size, [&] {
    LayerWriter layer(workspace.cache().blobs(), context.compression,
                      group.files ? 1 : workspace.processors().count());
    std::string facts;
    for (size_t i = 0; group.files && i < count; ++i) {
      const auto installed = with_context(describe_failure(group.packages[i], context.lock),
                                          [&] { return wheels[i].install(layer); });
      for (const InstalledFile& file : installed) {
        facts += fmt::format("{} {} {} {}{}", file.package, file.checksum.size, file.checksum.crc,
                             file.path, '\0');
      }
    }
    for (const Bytecode& bytecode : bytecodes) bytecode.install(layer);
    return BuiltLayer{layer.finish(), workspace.cache().blobs().add(facts)};
  });
}

}  // namespace

std::vector<LayerGraph::Node> add_wheel_layers(const BuildContext& context, LayerGraph& graph) {
  std::vector<LayerGraph::Node> nodes;
  const bool bytecode = context.spec.pip.bytecode && context.lock.python;
  for (const WheelGroup& group : group_wheels(context.lock.wheels, bytecode)) {
    Strings inputs;
    for (const std::string& name : group.packages) {
      inputs.insert(inputs.end(), {name, context.lock.wheels.at(name).blob.digest.str()});
    }
    if (group.bytecode) {
      inputs.emplace_back(context.base.python_identity());
      inputs.emplace_back(embedded("python/compile_batch.py"));
    }
    nodes.push_back(
        graph.add(group.name, inputs, [group, &context] { return build_layer(group, context); }));
  }
  return nodes;
}

std::vector<InstalledFile> installed_files(const std::vector<LayerGraph::Node>& wheel_layers) {
  std::vector<InstalledFile> files;
  for (const LayerGraph::Node& node : wheel_layers) {
    std::istringstream facts(node.result.get().read_facts());
    InstalledFile file;
    while (facts >> file.package >> file.checksum.size >> file.checksum.crc &&
           std::getline(facts.ignore(), file.path, '\0')) {
      files.push_back(file);
    }
  }
  return files;
}

}  // namespace cudaimg
