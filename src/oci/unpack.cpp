#include "oci/unpack.h"

#include <fmt/core.h>
#include <unistd.h>

#include <sstream>

namespace cudaimg {

UnpackedLayers UnpackedLayers::into(const fs::path& directory, std::span<const Layer> layers) {
  UnpackedLayers unpacked(directory);
  const Root root = unpacked.root();
  // A sandbox mounts on these even when the root is read-only.
  for (const char* name : {"", "dev", "proc", "tmp"}) {
    fs::create_directory(root.directory() / name);
    fs::permissions(root.directory() / name, fs::perms(name == std::string("tmp") ? 01777 : 0755));
  }
  std::string listing;
  const auto record = [&](const Entry& entry) {
    listing += fmt::format("{} {} {} {}{}", entry.mode, entry.owner.uid, entry.owner.gid,
                           entry.path, '\0');
  };
  for (const Layer& layer : layers) {
    with_context(fmt::format("cannot unpack the layer {}", layer.blob.digest.str()), [&] {
      ArchiveReader tar(layer.file(), ArchiveReader::Format::tar);
      root.extract(tar, {.set_owners = geteuid() == 0, .on_directory = record});
    });
  }
  write_file(directory / "directories", listing);
  return unpacked;
}

UnpackedLayers UnpackedLayers::cached(const Cache& cache, std::span<const Layer> layers) {
  Strings key = {"unpacked", std::to_string(geteuid())};
  for (const Layer& layer : layers) key.push_back(layer.blob.digest.str());
  return UnpackedLayers(cache.tree(Digest::of_list(key),
                                   [&](const fs::path& directory) { into(directory, layers); }));
}

std::map<std::string, Entry> UnpackedLayers::directories() const {
  std::map<std::string, Entry> found;
  std::istringstream listing(read_file(directory_ / "directories"));
  Entry entry{.path = {}, .type = EntryType::directory};
  while (listing >> entry.mode >> entry.owner.uid >> entry.owner.gid &&
         std::getline(listing.ignore(), entry.path, '\0')) {
    found.insert_or_assign(entry.path, entry);
  }
  return found;
}

}  // namespace cudaimg
