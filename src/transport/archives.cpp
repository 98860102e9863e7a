#include "transport/archives.h"

#include <fmt/core.h>

#include "archive/reader.h"
#include "archive/tar.h"
#include "oci/document.h"

namespace cudaimg {
namespace {

std::string blob_path(const Digest& digest) {
  return "blobs/sha256/" + digest.hex();
}

/// Each file of a tar archive, as a blob in the cache.
std::map<std::string, Blob> import_members(const fs::path& file, const Cache& cache) {
  std::map<std::string, Blob> members;
  std::map<std::string, std::string> links;
  ArchiveReader tar(file, ArchiveReader::Format::tar);
  while (const auto entry = tar.next()) {
    if (entry->type == EntryType::symlink) {
      links[entry->path] = (fs::path(parent_of(entry->path)) / entry->target).lexically_normal();
    }
    if (entry->type != EntryType::file) continue;
    BlobWriter writer(cache.blobs());
    tar.stream([&](Bytes bytes) { writer.write(bytes); });
    members.emplace(entry->path, writer.commit());
  }
  for (const auto& [path, target] : links) {
    if (members.contains(target)) members.emplace(path, members.at(target));
  }
  return members;
}

/// Docker's manifest.json does not say how a layer is compressed.
std::string sniff_layer_type(const fs::path& file) {
  const File opened = File::open(file);
  const std::string start = opened.read_at(0, std::min<uint64_t>(opened.size(), 4));
  if (start.starts_with("\x1f\x8b")) return kTarLayerType + "+gzip";
  return start == "\x28\xb5\x2f\xfd" ? kTarLayerType + "+zstd" : kTarLayerType;
}

StoredImage read_docker_manifest(const std::map<std::string, Blob>& members,
                                 const BlobSource& blobs) {
  const auto member = [&](const Json& path) {
    const auto found = members.find(clean_path(path.get<std::string>()));
    if (found == members.end())
      throw Error(fmt::format("it lacks {}", path.dump()), {}, Exit::faulty_image);
    return found->second;
  };
  const Json images = parse_document(blobs.read(document_blob(member("manifest.json"))));
  if (images.size() != 1)
    throw InvalidInput(fmt::format("it holds {} images, not one", images.size()));
  std::vector<Layer> layers;
  for (const Json& path : images.at(0).at("Layers")) {
    const Blob blob = member(path);
    layers.push_back({blob, blob.digest, {}, sniff_layer_type(blobs.file(blob)), blobs});
  }
  return serialize(
      image_of(blobs.read(document_blob(member(images.at(0).at("Config")))), std::move(layers)));
}

std::string docker_manifest(const FileReference& reference, const StoredImage& stored) {
  Strings layers;
  for (const Layer& layer : stored.image.layers) layers.push_back(blob_path(layer.blob.digest));
  const Json image = {{"Config", blob_path(Digest::of(stored.config))},
                      {"RepoTags", Strings{ImageName::parse(reference.tag).str()}},
                      {"Layers", layers}};
  return Json::array({image}).dump();
}

}  // namespace

bool is_image_archive(const fs::path& file) {
  try {
    ArchiveReader tar(file, ArchiveReader::Format::tar);
    while (const auto entry = tar.next()) {
      if (entry->path == "oci-layout") return true;
      if (entry->path == "manifest.json")
        return tar.read_all().find("\"Layers\"") != std::string::npos;
    }
  } catch (const Error&) {
    return false;
  }
  return false;
}

ImageSource read_archive(const FileReference& reference, const Cache& cache) {
  if (!fs::is_regular_file(reference.file)) throw InvalidInput("there is no such file");
  const auto members = import_members(reference.file, cache);
  const BlobSource blobs = BlobSource::in(cache.blobs());
  if (!members.contains("index.json")) {
    const StoredImage stored = read_docker_manifest(members, blobs);
    cache.blobs().add(stored.config);
    return {stored.manifest, blobs};
  }
  const bool oci = reference.format == FileReference::Format::oci_archive;
  return read_tagged(blobs.read(document_blob(members.at("index.json"))), oci ? reference.tag : "",
                     blobs);
}

void write_archive(const FileReference& reference, const ImageSet& stored, const fs::path& path) {
  const File out = File::create(path);
  const bool docker = reference.format == FileReference::Format::docker_archive;
  out.write(tar_file("oci-layout", kLayoutMarker));
  out.write(tar_file(
      "index.json",
      tagged_index(stored, docker ? ImageName::parse(reference.tag).str() : reference.tag)));
  if (docker) out.write(tar_file("manifest.json", docker_manifest(reference, stored.images.at(0))));
  for (const char* name : {"blobs", "blobs/sha256"}) {
    out.write(tar_header({.path = name, .type = EntryType::directory, .mode = 0755}));
  }
  for (const std::string& document : stored.documents()) {
    out.write(tar_file(blob_path(Digest::of(document)), document));
  }
  for (const Layer& layer : stored.layers()) {
    out.write(tar_header({.path = blob_path(layer.blob.digest), .size = layer.blob.size}));
    File::open(layer.file()).stream([&](Bytes bytes) { out.write(bytes); });
    out.write(tar_padding(layer.blob.size));
  }
  out.write(tar_end());
}

}  // namespace cudaimg
