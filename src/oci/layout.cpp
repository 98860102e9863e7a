#include "oci/layout.h"

#include <fmt/core.h>
#include <sys/file.h>

#include <algorithm>
#include <set>

#include "oci/document.h"

namespace cudaimg {
namespace {

constexpr const char* kTag = "org.opencontainers.image.ref.name";

Json read_index(const LayoutReference& reference) {
  return parse_document(read_file(reference.directory / "index.json"));
}

std::string or_latest(const std::string& tag) {
  return tag.empty() ? "latest" : tag;
}

Blob find_manifest(const Json::array_t& manifests, const std::string& tag) {
  if (tag.empty() && manifests.size() == 1) return blob_of(manifests[0]);
  Strings tags;
  for (const Json& manifest : manifests) {
    tags.push_back(annotation(manifest, kTag));
    if (tags.back() == or_latest(tag)) return blob_of(manifest);
  }
  throw InvalidInput(fmt::format("it has no tag `{}`", or_latest(tag)),
                     suggest(or_latest(tag), tags));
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
    if (!blobs.has(blob) ||
        !collect_blobs(parse_document(read_file(blobs.path(blob.digest))), blobs, found))
      complete = false;
  }
  return complete;
}

void remove_unused_blobs(const Json& old_index, const Json& new_index, const BlobDirectory& blobs) {
  std::set<Digest> before;
  std::set<Digest> after;
  try {
    collect_blobs(old_index, blobs, before);
    if (!collect_blobs(new_index, blobs, after)) return;
  } catch (const std::exception&) {
    return;  // Another program's entry, of an unknown type or hash, might need any of them.
  }
  for (const Digest& digest : before) {
    if (!after.contains(digest)) fs::remove(blobs.path(digest));
  }
}

}  // namespace

BlobDirectory blobs_of(const LayoutReference& reference) {
  return {fs::absolute(reference.directory) / "blobs/sha256", reference.directory};
}

LayoutReference LayoutReference::parse(std::string_view text) {
  const auto [directory, tag] = cut(text, ':');
  if (directory.empty())
    throw InvalidInput("`oci:` names no directory", "write oci:DIR or oci:DIR:TAG");
  if (!tag.empty() && match(tag, "[A-Za-z0-9]+(([-._:@+/]|--)[A-Za-z0-9]+)*").empty()) {
    throw InvalidInput(fmt::format("`{}` is not a valid tag", tag));
  }
  return {directory, std::string(tag)};
}

std::string LayoutReference::str() const {
  return "oci:" + directory.string() + (tag.empty() ? "" : ":" + tag);
}

ImageSource read_tagged(const std::string& index, const std::string& tag, const BlobSource& blobs) {
  return {blobs.read(document_blob(find_manifest(manifests_of(parse_document(index)), tag))),
          blobs};
}

std::string tagged_index(const ImageSet& stored, const std::string& tag) {
  Json descriptor = to_descriptor(manifest_type(stored.manifest), Blob::of(stored.manifest));
  descriptor["annotations"][kTag] = or_latest(tag);
  return Json{
      {"schemaVersion", 2}, {"mediaType", kIndexType}, {"manifests", Json::array({descriptor})}}
      .dump();
}

ImageSource read_layout(const LayoutReference& reference) {
  const fs::path index = reference.directory / "index.json";
  if (!fs::exists(index)) {
    throw InvalidInput(fmt::format("there is no OCI layout at `{}`", reference.directory.string()));
  }
  return read_tagged(read_file(index), reference.tag, BlobSource::in(blobs_of(reference)));
}

void check_layout_writable(const LayoutReference& reference) {
  const fs::path& directory = reference.directory;
  if (!fs::exists(directory) || fs::exists(directory / "oci-layout")) return;
  // Another build may be starting the layout, or have been killed doing so.
  if (fs::is_directory(directory) &&
      std::ranges::all_of(fs::directory_iterator(directory), [](const fs::directory_entry& entry) {
        return TempPath::is_name(entry.path().filename().native()) ||
               entry.path().filename() == "oci-layout";
      }))
    return;
  throw InvalidInput(fmt::format("`{}` exists and is not an OCI layout", directory.string()),
                     "choose another place with -o");
}

void write_layout(const LayoutReference& reference, const ImageSet& stored) {
  fs::create_directories(reference.directory);
  const File guard = File::open(reference.directory);
  flock(guard.fd(), LOCK_EX);  // Some network file systems have no locks. One writer needs none.
  check_layout_writable(reference);
  TempPath::remove_abandoned(reference.directory);
  write_file(reference.directory / "oci-layout", kLayoutMarker);

  const BlobDirectory blobs = blobs_of(reference);
  fs::create_directories(blobs.directory());
  for (const Layer& layer : stored.layers()) {
    if (!blobs.has(layer.blob)) blobs.add(layer.blob, layer.file());
  }
  for (const std::string& document : stored.documents()) blobs.add(document);

  const fs::path index_path = reference.directory / "index.json";
  const Json old_index = fs::exists(index_path)
                             ? read_index(reference)
                             : Json{{"schemaVersion", 2}, {"mediaType", kIndexType}};
  Json::array_t manifests = manifests_of(old_index);
  std::erase_if(manifests, [&](const Json& other) {
    return annotation(other, kTag) == or_latest(reference.tag);
  });
  manifests.push_back(Json::parse(tagged_index(stored, reference.tag)).at("manifests").at(0));
  Json index = old_index;
  index["manifests"] = manifests;
  write_file(index_path, index.dump());
  remove_unused_blobs(old_index, index, blobs);
}

}  // namespace cudaimg
