#include "oci/image.h"

#include <fmt/core.h>

#include <algorithm>

#include "oci/descriptor.h"

namespace cudaimg {
namespace {

constexpr const char* kLayerName = "dev.cudaimg.layer";
constexpr const char* kCreated = "1980-01-02T00:00:00Z";  // kFileTime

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
    history.push_back({{"created", kCreated}, {"created_by", "cudaimg: " + layer.name}});
  }
  return {{"architecture", "amd64"}, {"os", "linux"},
          {"created", kCreated},     {"config", run},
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
    return std::string(kGzipLayerType);
  }
  if (type == "application/vnd.docker.image.rootfs.diff.tar") {
    return "application/vnd.oci.image.layer.v1.tar";
  }
  return type;
}

bool is_linux_amd64(const Json& platform) {
  return optional_field<std::string>(platform, "os") == "linux" &&
         optional_field<std::string>(platform, "architecture") == "amd64";
}

}  // namespace

ImageDocuments serialize(const Image& image) {
  const std::string config = config_of(image).dump();
  Json layers = Json::array();
  for (const Layer& layer : image.layers) {
    layers.push_back(to_descriptor(layer.media_type, layer.blob));
    if (!layer.name.empty()) layers.back()["annotations"][kLayerName] = layer.name;
  }
  const Json manifest = {{"schemaVersion", 2},
                         {"mediaType", kManifestType},
                         {"config", to_descriptor("application/vnd.oci.image.config.v1+json",
                                                  {Digest::of(config), config.size()})},
                         {"layers", layers}};
  return {manifest.dump(), config};
}

Image parse_image(const Blob& manifest, const BlobDirectory& blobs) {
  const Json document = read_json(manifest, blobs);
  if (document.contains("manifests")) {
    for (const Json& member : document.at("manifests")) {
      if (is_linux_amd64(optional_field<Json>(member, "platform"))) {
        return parse_image(blob_of(member), blobs);
      }
    }
    throw InvalidInput("it has no image for linux/amd64");
  }
  const Json config = read_json(blob_of(document.at("config")), blobs);
  if (!is_linux_amd64(config)) {
    throw InvalidInput(fmt::format("it is for {}/{}, not linux/amd64", config.value("os", "?"),
                                   config.value("architecture", "?")));
  }
  Image image{.layers = {},
              .run = run_config_of(optional_field<Json>(config, "config")),
              .inherited_config = config.dump()};
  const Json& diff_ids = config.at("rootfs").at("diff_ids");
  if (diff_ids.size() != document.at("layers").size()) {
    throw Error("its manifest and config list different layers", {}, Exit::faulty_image);
  }
  for (const Json& layer : document.at("layers")) {
    image.layers.push_back(
        {.blob = blob_of(layer),
         .diff_id = Digest::parse(diff_ids.at(image.layers.size()).get<std::string>()),
         .name = annotation(layer, kLayerName),
         .media_type = oci_layer_type(layer.at("mediaType").get<std::string>()),
         .stored_in = blobs.directory()});
  }
  return image;
}

}  // namespace cudaimg
