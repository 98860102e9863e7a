#include "oci/image.h"

#include <fmt/core.h>

#include <algorithm>

#include "oci/descriptor.h"

namespace cudaimg {
namespace {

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
  return {{"architecture", "amd64"}, {"os", "linux"},
          {"created", kImageTime},   {"config", run},
          {"history", history},      {"rootfs", {{"type", "layers"}, {"diff_ids", diff_ids}}}};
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

bool is_linux_amd64(const Json& platform) {
  return optional_field<std::string>(platform, "os") == "linux" &&
         optional_field<std::string>(platform, "architecture") == "amd64";
}

}  // namespace

StoredImage serialize(Image image) {
  const std::string config = config_of(image).dump();
  Json layers = Json::array();
  for (const Layer& layer : image.layers) {
    layers.push_back(to_descriptor(layer.media_type, layer.blob));
    if (!layer.name.empty()) layers.back()["annotations"][kLayerName] = layer.name;
  }
  const Json manifest = {
      {"schemaVersion", 2},
      {"mediaType", kManifestType},
      {"config", to_descriptor("application/vnd.oci.image.config.v1+json", Blob::of(config))},
      {"layers", layers}};
  return {std::move(image), manifest.dump(), config};
}

std::string manifest_type(const std::string& manifest) {
  const Json document = Json::parse(manifest);
  return document.value("mediaType",
                        std::string(document.contains("manifests") ? kIndexType : kManifestType));
}

Image image_of(const std::string& config, std::vector<Layer> layers) {
  const Json document = Json::parse(config);
  if (!is_linux_amd64(document)) {
    throw InvalidInput(fmt::format("it is for {}/{}, not linux/amd64", document.value("os", "?"),
                                   document.value("architecture", "?")));
  }
  const Json& diff_ids = document.at("rootfs").at("diff_ids");
  if (diff_ids.size() != layers.size()) {
    throw Error("its manifest and config list different layers", {}, Exit::faulty_image);
  }
  for (size_t i = 0; i < layers.size(); ++i)
    layers[i].diff_id = Digest::parse(diff_ids[i].get<std::string>());
  return {std::move(layers), run_config_of(optional_field<Json>(document, "config")), config};
}

StoredImage parse_image(const std::string& manifest, const BlobSource& blobs,
                        const std::function<std::string(const Blob&)>& read_manifest) {
  const Json document = Json::parse(manifest);
  if (document.contains("manifests")) {
    for (const Json& member : document.at("manifests")) {
      if (is_linux_amd64(optional_field<Json>(member, "platform"))) {
        return parse_image(read_manifest(blob_of(member)), blobs, read_manifest);
      }
    }
    throw InvalidInput("it has no image for linux/amd64");
  }
  if (!document.contains("layers")) throw InvalidInput("its manifest is in an obsolete format");
  std::vector<Layer> layers;
  for (const Json& layer : document.at("layers")) {
    layers.push_back({blob_of(layer), blob_of(layer).digest, annotation(layer, kLayerName),
                      oci_layer_type(layer.at("mediaType").get<std::string>()), blobs});
  }
  const std::string config = blobs.read(blob_of(document.at("config")));
  return {image_of(config, std::move(layers)), manifest, config};
}

}  // namespace cudaimg
