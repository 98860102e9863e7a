#include "oci/stack.h"

#include <algorithm>

#include "base/tasks.h"

namespace cudaimg {
namespace {

/// Other builders' layers may write through the links of lower ones, so they are unpacked together,
/// in order. Each of cudaimg's own gets a directory, which every image with that layer shares.
std::vector<std::span<const Layer>> unpack_groups(std::span<const Layer> layers) {
  size_t together = layers.size();
  while (together > 1 && layers[together - 1].stands_alone()) --together;
  std::vector groups = {layers.first(together)};
  for (size_t i = together; i < layers.size(); ++i) groups.push_back(layers.subspan(i, 1));
  return groups;
}

bool has_other_owners(const UnpackedLayers& unpacked) {
  return std::ranges::any_of(unpacked.entries(),
                             [](const auto& item) { return item.second.owner != Owner{}; });
}

}  // namespace

LayerStack::LayerStack(std::span<const Layer> layers, bool keep_owners, Workspace& workspace) {
  const auto groups = unpack_groups(layers);
  parts_.resize(groups.size());
  parallel_for(groups.size(), groups.size(), [&](size_t i) {
    const std::span<const Layer> group = groups[i];
    // This downloads the layers, or checks them: an earlier unpacking must not hide damage.
    parallel_for(group.size(), Workspace::kConnections, [&](size_t j) { group[j].open(); });
    workspace.processors().run(group.empty() ? 0 : group.front().blob.size, [&] {
      // In most upper layers root owns everything, and one copy then serves every purpose.
      const bool upper = i > 0;
      parts_[i] = UnpackedLayers::cached(workspace.cache(), group, {keep_owners && !upper, upper});
      if (keep_owners && upper && has_other_owners(*parts_[i]))
        parts_[i] = UnpackedLayers::cached(workspace.cache(), group, {true, true});
    });
  });
}

std::vector<fs::path> LayerStack::directories() const {
  std::vector<fs::path> directories;
  for (const auto& part : parts_) {
    if (!part->stackable()) return {};
    std::erase(directories, part->root().directory());  // An overlay takes a directory only once.
    directories.push_back(part->root().directory());
  }
  return directories;
}

std::optional<fs::path> LayerStack::holder_of(std::string_view path) const {
  const auto top = std::find_if(parts_.rbegin(), parts_.rend(),
                                [&](const auto& part) { return part->root().has(path); });
  if (top == parts_.rend() || fs::is_character_file((*top)->root().locate(path)))
    return std::nullopt;
  return (*top)->root().locate(path);
}

std::string LayerStack::read(std::string_view path) const {
  const auto file = holder_of(path);
  return file && fs::is_regular_file(*file) ? read_file(*file) : std::string();
}

std::map<std::string, Entry> LayerStack::entries() const {
  std::map<std::string, Entry> all;
  for (const auto& part : parts_) {
    std::map<std::string, Entry> upper = part->entries();
    upper.merge(all);
    all = std::move(upper);
  }
  return all;
}

}  // namespace cudaimg
