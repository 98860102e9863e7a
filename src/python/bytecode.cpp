#include "python/bytecode.h"

#include <fmt/core.h>

#include "base/embedded.h"
#include "python/venv.h"
#include "sandbox/sandbox.h"

namespace cudaimg {
namespace {

constexpr uint64_t kBatchSize = 2 << 20;

void write_item(const File& stream, Bytes item) {
  std::string size;
  append(size, static_cast<uint32_t>(item.size()));
  stream.write(size.append(item));
}

}  // namespace

Bytecode::Bytecode(const Wheel& wheel, Interpreter python, const Root& root, Workspace& workspace)
    : python_(std::move(python)), scratch_(workspace.cache().scratch()) {
  uint64_t filled = kBatchSize;
  for (const Wheel::Member& member : wheel.members()) {
    if (!member.path.ends_with(".py") || !member.path.starts_with(kSitePackages + "/")) continue;
    if (filled >= kBatchSize) {
      batches_.emplace_back();
      filled = 0;
    }
    batches_.back().push_back(&member);
    filled += member.entry->checksum.size;
  }
  // Batches are short, so they go last and fill the processors that the large layers leave idle.
  parallel_for(batches_.size(), workspace.processors().count(), [&](size_t batch) {
    workspace.processors().run(0, [&] { compile(wheel, batch, root); });
  });
}

void Bytecode::compile(const Wheel& wheel, size_t batch, const Root& root) const {
  const std::string imported_from =
      fmt::format("/{}/lib/{}/site-packages", kVenv, python_.versioned_name());
  const File input = File::in_memory();
  for (const Wheel::Member* member : batches_[batch]) {
    write_item(input, imported_from + member->path.substr(kSitePackages.size()));
    write_item(input, wheel.zip().read(*member->entry));
  }
  input.rewind();
  const File output = File::create(output_of(batch));
  run_build_step({.root = root.directory(),
                  .read_only = true,
                  .command = {python_.path, "-S", "-s", "-B", "-W", "ignore", "-c",
                              std::string(embedded("python/compile_batch.py"))},
                  .input = input.fd(),
                  .output = output.fd()});
}

void Bytecode::install(LayerWriter& layer) const {
  for (size_t batch = 0; batch < batches_.size(); ++batch) {
    const std::string output = read_file(output_of(batch));
    size_t at = 0;
    for (const Wheel::Member* member : batches_[batch]) {
      const Bytes bytecode = Bytes(output).substr(at + 4, load<uint32_t>(output, at));
      at += 4 + bytecode.size();
      if (bytecode.empty()) continue;
      const std::string name = name_of(member->path);
      layer.add_file(fmt::format("{}/__pycache__/{}.cpython-3{}.pyc", parent_of(member->path),
                                 name.substr(0, name.size() - 3), python_.version.field(1)),
                     bytecode);
    }
  }
}

}  // namespace cudaimg
