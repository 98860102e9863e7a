#include "oci/unpack.h"

#include <fmt/core.h>

#include <sstream>

#include "archive/tar.h"
#include "base/tasks.h"

namespace cudaimg {

UnpackedLayers UnpackedLayers::into(const fs::path& directory, std::span<const Layer> layers,
                                    bool keep_owners) {
  parallel_for(layers.size(), layers.size(), [&](size_t i) { layers[i].file(); });
  UnpackedLayers unpacked(directory);
  const Root root = unpacked.root();
  // A sandbox mounts on these even when the root is read-only.
  for (const char* name : {"", "dev", "proc", "tmp"}) {
    fs::create_directory(root.directory() / name);
    fs::permissions(root.directory() / name, fs::perms(name == std::string("tmp") ? 01777 : 0755));
  }
  std::string listing;
  const auto record = [&](const Entry& entry) {
    if (entry.type == EntryType::hard_link) return;  // Its target has its attributes.
    listing += fmt::format("{} {} {} {} {}{}", static_cast<char>(entry.type), entry.mode,
                           entry.owner.uid, entry.owner.gid, entry.path, '\0');
  };
  for (const Layer& layer : layers) {
    with_context(fmt::format("cannot unpack the layer {}", layer.blob.digest.str()), [&] {
      ArchiveReader plain(layer.file(), ArchiveReader::Format::bare);
      if (!plain.next()) return;
      // umoci can end a layer without padding its last file, and container runtimes accept that.
      ArchiveReader tar(
          [&, left = 2]() mutable {
            const Bytes bytes = plain.read();
            return bytes.empty() && left-- > 0 ? tar_end() : bytes;
          },
          ArchiveReader::Format::tar);
      root.extract(tar, {.set_owners = keep_owners, .on_entry = record});
    });
  }
  write_file(directory / "entries", listing);
  return unpacked;
}

UnpackedLayers UnpackedLayers::cached(const Cache& cache, std::span<const Layer> layers) {
  Strings key = {"unpacked layers", std::to_string(geteuid())};
  for (const Layer& layer : layers) key.push_back(layer.blob.digest.str());
  return UnpackedLayers(cache.tree(Digest::of_list(key),
                                   [&](const fs::path& directory) { into(directory, layers); }));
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
