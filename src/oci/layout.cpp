#include "oci/layout.h"

#include <fmt/core.h>
#include <sys/file.h>

#include <set>

#include "oci/descriptor.h"

namespace cudaimg {
namespace {

constexpr const char* kTag = "org.opencontainers.image.ref.name";

BlobDirectory blobs_of(const LayoutReference& reference) {
  return BlobDirectory(fs::absolute(reference.directory) / "blobs/sha256");
}

Json read_index(const LayoutReference& reference) {
  return Json::parse(read_file(reference.directory / "index.json"));
}

Json::array_t manifests_of(const Json& index) {
  return optional_field<Json::array_t>(index, "manifests");
}

std::string tag_of(const LayoutReference& reference) {
  return reference.tag.empty() ? "latest" : reference.tag;
}

Blob find_manifest(const LayoutReference& reference) {
  if (!fs::exists(reference.directory / "index.json")) {
    throw InvalidInput(fmt::format("there is no OCI layout at `{}`", reference.directory.string()));
  }
  const Json::array_t manifests = manifests_of(read_index(reference));
  if (reference.tag.empty() && manifests.size() == 1) return blob_of(manifests[0]);
  Strings tags;
  for (const Json& manifest : manifests) {
    tags.push_back(annotation(manifest, kTag));
    if (tags.back() == tag_of(reference)) return blob_of(manifest);
  }
  throw InvalidInput(fmt::format("it has no tag `{}`", tag_of(reference)),
                     suggest(tag_of(reference), tags));
}

/// Adds the blobs that an index or manifest leads to. Returns false if some cannot be followed.
bool collect_blobs(const Json& document, const BlobDirectory& blobs, std::set<Digest>& found) {
  bool complete = true;
  for (const Json& layer : optional_field<Json::array_t>(document, "layers")) {
    found.insert(blob_of(layer).digest);
  }
  if (document.contains("config")) found.insert(blob_of(document.at("config")).digest);
  for (const Json& member : manifests_of(document)) {
    const Blob blob = blob_of(member);
    if (!found.insert(blob.digest).second) continue;
    if (!blobs.has(blob) || !collect_blobs(read_json(blob, blobs), blobs, found)) complete = false;
  }
  return complete;
}

void remove_unused_blobs(const Json& old_index, const Json& new_index, const BlobDirectory& blobs) {
  std::set<Digest> before;
  std::set<Digest> after;
  collect_blobs(old_index, blobs, before);
  if (!collect_blobs(new_index, blobs, after)) return;
  for (const Digest& digest : before) {
    if (!after.contains(digest)) fs::remove(blobs.path(digest));
  }
}

void add_image(const LayoutReference& reference, const Image& image) {
  fs::create_directories(reference.directory);
  const File guard = File::open(reference.directory);
  flock(guard.fd(), LOCK_EX);  // Some network file systems have no locks. One writer needs none.
  check_layout_writable(reference);
  write_file(reference.directory / "oci-layout", R"({"imageLayoutVersion":"1.0.0"})");

  const BlobDirectory blobs = blobs_of(reference);
  fs::create_directories(blobs.directory());
  for (const Layer& layer : image.layers) {
    if (!blobs.has(layer.blob)) blobs.add(layer.blob, layer.file());
  }
  const ImageDocuments documents = serialize(image);
  blobs.add(documents.config);
  Json descriptor = to_descriptor(kManifestType, blobs.add(documents.manifest));
  descriptor["annotations"][kTag] = tag_of(reference);

  const fs::path index_path = reference.directory / "index.json";
  const Json old_index = fs::exists(index_path)
                             ? read_index(reference)
                             : Json{{"schemaVersion", 2}, {"mediaType", kIndexType}};
  Json::array_t manifests = manifests_of(old_index);
  std::erase_if(manifests,
                [&](const Json& other) { return annotation(other, kTag) == tag_of(reference); });
  manifests.push_back(descriptor);
  Json index = old_index;
  index["manifests"] = manifests;
  write_file(index_path, index.dump());
  remove_unused_blobs(old_index, index, blobs);
}

}  // namespace

LayoutReference LayoutReference::parse(std::string_view text) {
  const auto [transport, rest] = cut(text, ':');
  const auto [directory, tag] = cut(rest, ':');
  if (transport != "oci" || directory.empty()) {
    throw InvalidInput(fmt::format("`{}` does not name an OCI layout", text),
                       "write it as oci:DIR or oci:DIR:TAG");
  }
  if (!tag.empty() && match(tag, "[A-Za-z0-9]+(([-._:@+/]|--)[A-Za-z0-9]+)*").empty()) {
    throw InvalidInput(fmt::format("`{}` is not a valid tag", tag));
  }
  return {directory, std::string(tag)};
}

std::string LayoutReference::str() const {
  return "oci:" + directory.string() + (tag.empty() ? "" : ":" + tag);
}

StoredImage read_layout(const LayoutReference& reference) {
  return with_context(fmt::format("cannot read the image `{}`", reference.str()), [&] {
    const Blob manifest = find_manifest(reference);
    return StoredImage{manifest.digest, parse_image(manifest, blobs_of(reference))};
  });
}

void check_layout_writable(const LayoutReference& reference) {
  const fs::path& directory = reference.directory;
  if (!fs::exists(directory) || fs::exists(directory / "oci-layout")) return;
  if (fs::is_directory(directory) && fs::is_empty(directory)) return;
  throw InvalidInput(fmt::format("`{}` exists and is not an OCI layout", directory.string()),
                     "choose another place with -o");
}

void write_layout(const LayoutReference& reference, const Image& image) {
  with_context(fmt::format("cannot write the image `{}`", reference.str()),
               [&] { add_image(reference, image); });
}

}  // namespace cudaimg
