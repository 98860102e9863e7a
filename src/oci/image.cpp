#include "oci/image.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/limits.h"
#include "oci/document.h"

namespace cudaimg {
namespace {

constexpr std::string_view kConfigType = "application/vnd.oci.image.config.v1+json";
constexpr const char* kLayerName = "dev.cudaimg.layer";

template <typename T>
void set_or_erase(Json& object, const char* key, const T& value) {
  if (value.empty()) {
    object.erase(key);
  } else {
    object[key] = value;
  }
}

Json config_of(const Image& image) {
  const Json inherited = Json::parse(image.inherited_config);
  Json run = optional_field<Json::object_t>(inherited, "config");
  set_or_erase(run, "Env", to_assignments(image.run.env));
  set_or_erase(run, "User", image.run.user);
  set_or_erase(run, "WorkingDir", image.run.workdir);
  set_or_erase(run, "Entrypoint", image.run.entrypoint);
  set_or_erase(run, "Cmd", image.run.cmd);
  set_or_erase(run, "Labels", image.run.labels);

  auto history = optional_field<Json::array_t>(inherited, "history");
  auto described = std::ranges::count_if(
      history, [](const Json& step) { return !optional_field<bool>(step, "empty_layer"); });
  Strings diff_ids;
  for (const Layer& layer : image.layers) {
    diff_ids.push_back(layer.diff_id.str());
    if (described-- > 0) continue;
    history.push_back({{"created", kImageTime}, {"created_by", "cudaimg: " + layer.name}});
  }
  return {{"architecture", image.platform->architecture},
          {"os", "linux"},
          {"created", kImageTime},
          {"config", run},
          {"history", history},
          {"rootfs", {{"type", "layers"}, {"diff_ids", diff_ids}}}};
}

RunConfig run_config_of(const Json& run) {
  return {.env = from_assignments(optional_field<Strings>(run, "Env")),
          .user = optional_field<std::string>(run, "User"),
          .workdir = optional_field<std::string>(run, "WorkingDir"),
          .entrypoint = optional_field<Strings>(run, "Entrypoint"),
          .cmd = optional_field<Strings>(run, "Cmd"),
          .labels = optional_field<Annotations>(run, "Labels")};
}

std::string oci_layer_type(const std::string& type) {
  if (type == "application/vnd.docker.image.rootfs.diff.tar.gzip") {
    return kTarLayerType + "+gzip";
  }
  if (type == "application/vnd.docker.image.rootfs.diff.tar") {
    return kTarLayerType;
  }
  return type;
}

/// Of a config, or of a descriptor's `platform`.
std::string platform_name(const Json& object) {
  return optional_field<std::string>(object, "os") + "/" +
         optional_field<std::string>(object, "architecture");
}

/// Whether every processor of the architecture can run it.
bool is_baseline(const Json& member) {
  const auto variant =
      optional_field<std::string>(optional_field<Json>(member, "platform"), "variant");
  return variant.empty() || variant == "v1" || variant == "v8";
}

/// The first manifest of each supported platform, and one for a newer processor only as a last
/// resort.
std::map<Platform, Blob> members_of(const Json& index) {
  Json::array_t listed = manifests_of(index);
  std::stable_partition(listed.begin(), listed.end(), is_baseline);
  std::map<Platform, Blob> members;
  for (const Json& member : listed) {
    if (const auto platform =
            Platform::find(platform_name(optional_field<Json>(member, "platform"))))
      members.emplace(*platform, blob_of(member));
  }
  return members;
}

/// An index may leave out the platform of an image, or of another index.
Blob choose_member(const Json& index, const std::optional<Platform>& platform) {
  const std::map<Platform, Blob> members = members_of(index);
  const Platform wanted = platform.value_or(Platform::host());
  if (members.contains(wanted)) return members.at(wanted);
  if (!platform && !members.empty()) return members.begin()->second;
  for (const Json& member : manifests_of(index)) {
    const auto type = optional_field<std::string>(member, "mediaType");
    if (!member.contains("platform") && !member.contains("artifactType") &&
        (type == kManifestType || type == kIndexType))
      return blob_of(member);
  }
  throw InvalidInput("it has no image for " + wanted.str());
}

}  // namespace

StoredImage serialize(Image image) {
  const std::string config = config_of(image).dump();
  Json layers = Json::array();
  for (const Layer& layer : image.layers) {
    layers.push_back(to_descriptor(layer.media_type, layer.blob));
    if (!layer.name.empty()) layers.back()["annotations"][kLayerName] = layer.name;
  }
  const Json manifest = {{"schemaVersion", 2},
                         {"mediaType", kManifestType},
                         {"config", to_descriptor(kConfigType, Blob::of(config))},
                         {"layers", layers}};
  return {std::move(image), manifest.dump(), config};
}

std::vector<Digest> image_digests(const std::string& manifest) {
  std::vector<Digest> digests;
  for (const auto& [platform, blob] : members_of(parse_document(manifest)))
    digests.push_back(blob.digest);
  return digests.empty() ? std::vector{Digest::of(manifest)} : digests;
}

std::string manifest_type(const std::string& manifest) {
  const Json document = parse_document(manifest);
  return document.value("mediaType",
                        std::string(document.contains("manifests") ? kIndexType : kManifestType));
}

Image image_of(const std::string& config, std::vector<Layer> layers) {
  const Json document = parse_document(config);
  const auto platform = Platform::find(platform_name(document));
  if (!platform) {
    throw InvalidInput(
        fmt::format("it is for {}, which is not supported", platform_name(document)));
  }
  if (document.at("rootfs").value("type", "") != "layers")
    throw InvalidInput("its root file system is not made of layers");
  limit::kLayers.check(layers.size(), "it");
  const Json& diff_ids = document.at("rootfs").at("diff_ids");
  if (diff_ids.size() != layers.size()) {
    throw Error("its manifest and config list different layers", {}, Exit::faulty_image);
  }
  for (size_t i = 0; i < layers.size(); ++i)
    layers[i].diff_id = Digest::parse(diff_ids[i].get<std::string>());
  return {std::move(layers), run_config_of(optional_field<Json>(document, "config")), config,
          *platform};
}

ImageSet::ImageSet(std::vector<StoredImage> members) : images(std::move(members)) {
  Json descriptors = Json::array();
  for (const StoredImage& member : images) {
    descriptors.push_back(to_descriptor(manifest_type(member.manifest), Blob::of(member.manifest)));
    descriptors.back()["platform"] = {{"architecture", member.image.platform->architecture},
                                      {"os", "linux"}};
  }
  manifest = images.size() == 1
                 ? images[0].manifest
                 : Json{{"schemaVersion", 2}, {"mediaType", kIndexType}, {"manifests", descriptors}}
                       .dump();
}

Strings ImageSet::documents() const {
  std::set<std::string> found = {manifest};
  for (const StoredImage& member : images) found.insert({member.manifest, member.config});
  return {found.begin(), found.end()};
}

std::vector<Layer> ImageSet::layers() const {
  std::vector<Layer> found;
  for (const StoredImage& member : images) {
    for (const Layer& layer : member.image.layers) {
      if (std::ranges::count(found, layer.blob, &Layer::blob) == 0) found.push_back(layer);
    }
  }
  return found;
}

ImageSet ImageSource::images() const {
  const Json document = parse_document(manifest);
  std::vector<StoredImage> found;
  for (const auto& [platform, blob] : members_of(document)) found.push_back(image(platform));
  if (found.empty()) {
    StoredImage first = image(std::nullopt);  // This also limits the nesting.
    if (!document.contains("manifests")) return first;
    return ImageSource{read_manifest(choose_member(document, {})), blobs, read_manifest}.images();
  }
  ImageSet set(std::move(found));
  const auto is_found = [&](const Json& member) {
    return std::ranges::count(set.images, blob_of(member).digest, &StoredImage::digest) > 0;
  };
  if (std::ranges::all_of(manifests_of(document), is_found)) set.manifest = manifest;
  return set;
}

StoredImage ImageSource::image(const std::optional<Platform>& platform) const {
  std::string chosen = manifest;
  Json document = parse_document(chosen);
  for (uint64_t depth = 1; document.contains("manifests"); ++depth) {
    limit::kNesting.check(depth, "its index");
    // Another program might take the other meaning.
    if (document.contains("layers")) throw InvalidInput("its manifest is an index too");
    chosen = read_manifest(document_blob(choose_member(document, platform)));
    document = parse_document(chosen);
  }
  if (!document.contains("layers")) throw InvalidInput("its manifest is in an obsolete format");
  if (const auto type = optional_field<std::string>(document.at("config"), "mediaType");
      type != kConfigType && type != "application/vnd.docker.container.image.v1+json")
    throw InvalidInput(fmt::format("it is not an image: its config is `{}`", type));
  std::vector<Layer> layers;
  for (const Json& layer : document.at("layers")) {
    layers.push_back({blob_of(layer), blob_of(layer).digest, annotation(layer, kLayerName),
                      oci_layer_type(layer.at("mediaType").get<std::string>()), blobs});
  }
  const std::string config = blobs.read(document_blob(blob_of(document.at("config"))));
  Image found = image_of(config, std::move(layers));
  if (platform && found.platform != *platform)
    throw InvalidInput(fmt::format("it is for {}, not {}", found.platform.str(), platform->str()));
  return {std::move(found), chosen, config};
}

}  // namespace cudaimg
