#include "oci/unpack.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <array>
#include <sstream>

#include "archive/root_writer.h"
#include "archive/tar.h"
#include "base/activity.h"
#include "base/tasks.h"
#include "contents/contents.h"

namespace cudaimg {

namespace {

/// A sandbox mounts on these even when the root is read-only.
constexpr std::array kMountPoints = {"dev", "proc", "tmp"};
constexpr const char* kUnstackable = "unstackable";

std::string listed(const Entry& entry) {
  return fmt::format("{} {} {} {} {}{}", static_cast<char>(entry.type), entry.mode, entry.owner.uid,
                     entry.owner.gid, entry.path, '\0');
}

Digest tree_key(std::span<const Layer> layers, UnpackedLayers::Form form) {
  Strings key = {fmt::format("listed layers {} {} {}", geteuid(), form.keep_owners, form.upper)};
  for (const Layer& layer : layers) key.push_back(layer.blob.digest.str());
  return Digest::of_list(key);
}

}  // namespace

void read_layer(const Layer& layer, const std::function<void(ArchiveReader&)>& read) {
  const ActivityGroup group(layer.title());
  const Pieces file = layer.open().pieces();
  Activity unpacking("Unpacking", {});
  unpacking.expect(layer.blob.size);
  ArchiveReader plain(
      [&] {
        const Bytes bytes = file();
        unpacking.advance(bytes.size());
        return bytes;
      },
      ArchiveReader::Format::bare);
  if (!plain.next()) return;
  // umoci can end a layer without padding its last file, and container runtimes accept that.
  ArchiveReader tar(
      [&, left = 2]() mutable {
        const Bytes bytes = plain.read();
        return bytes.empty() && left-- > 0 ? tar_end() : bytes;
      },
      ArchiveReader::Format::tar);
  read(tar);
}

UnpackedLayers UnpackedLayers::into(const fs::path& directory, std::span<const Layer> layers,
                                    bool keep_owners) {
  parallel_for(layers.size(), layers.size(), [&](size_t i) { layers[i].open(); });
  UnpackedLayers unpacked(directory);
  const Root root = unpacked.root();
  RootWriter top{Root(directory)};
  top.add({.path = "root", .type = EntryType::directory, .mode = 0755});
  for (const std::string name : kMountPoints) {
    top.add({.path = "root/" + name,
             .type = EntryType::directory,
             .mode = name == "tmp" ? 01777U : 0755U});
  }
  std::string listing;
  const auto record = [&](const Entry& entry) { listing += listed(entry); };
  for (const Layer& layer : layers) {
    with_context(fmt::format("cannot unpack the layer {}", layer.blob.digest.str()), [&] {
      read_layer(layer, [&](ArchiveReader& tar) {
        RootWriter(root, {.set_owners = keep_owners, .on_entry = record}).extract(tar);
      });
    });
  }
  write_file(directory / "entries", listing);
  return unpacked;
}

UnpackedLayers UnpackedLayers::cached(const Cache& cache, std::span<const Layer> layers,
                                      Form form) {
  return UnpackedLayers(cache.tree(tree_key(layers, form), [&](const fs::path& directory) {
    const UnpackedLayers unpacked = into(directory, layers, form.keep_owners);
    if (form.upper) unpacked.prepare_as_upper();
  }));
}

void UnpackedLayers::adopt(const Cache& cache, const Layer& layer, const fs::path& captured) {
  cache.tree(tree_key({&layer, 1}, {}), [&](const fs::path& directory) {
    const Root root = UnpackedLayers(directory).root();
    fs::rename(captured, root.directory());
    const RootWriter writer(root);
    std::string listing;
    for (const Entry& entry : LayerContents::parse(layer.source.read(layer.contents)).entries) {
      listing += listed(entry);
      if (entry.type == EntryType::hard_link) continue;
      const fs::path path = root.directory() / entry.path;
      // This drops a file's capabilities, which unpacking would not restore.
      if (lchown(path.c_str(), -1, -1) != 0) throw_errno("own", path.native());
      writer.set_attributes(path, entry);
    }
    write_file(directory / "entries", listing);
  });
}

void UnpackedLayers::prepare_as_upper() const {
  const std::map<std::string, Entry> all = entries();
  // These would hide the modes that the lower layers gave them.
  for (const char* name : kMountPoints) {
    if (!all.contains(name)) rmdir(root().locate(name).c_str());
  }
  for (const auto& [path, entry] : all) {
    const std::string name = name_of(path);
    if (!name.starts_with(kWhiteout)) continue;
    // overlayfs reads the device 0:0 as a deletion.
    const fs::path mark = root().locate(parent_of(path)) / name.substr(kWhiteout.size());
    if (name == kOpaque || mknod(mark.c_str(), S_IFCHR, 0) != 0)
      write_file(directory_ / kUnstackable, "");
  }
}

bool UnpackedLayers::stackable() const {
  return !fs::exists(directory_ / kUnstackable);
}

std::map<std::string, Entry> UnpackedLayers::entries() const {
  std::map<std::string, Entry> found;
  std::istringstream listing(read_file(directory_ / "entries"));
  Entry entry;
  char type = 0;
  while (listing >> type >> entry.mode >> entry.owner.uid >> entry.owner.gid &&
         std::getline(listing.ignore(), entry.path, '\0')) {
    entry.type = static_cast<EntryType>(type);
    found.insert_or_assign(entry.path, entry);
  }
  return found;
}

}  // namespace cudaimg
