#include "cli/destinations.h"

#include <fmt/core.h>

#include <fstream>

#include "sbom/spdx.h"
#include "transport/transport.h"

namespace cudaimg {

Destinations Destinations::of(const Arguments& arguments, const std::string& name) {
  Destinations chosen{std::nullopt, registry_names(arguments.push)};
  if (!arguments.output.empty()) {
    chosen.local = parse_reference(arguments.output);
  } else if (chosen.pushed.empty()) {
    chosen.local = LayoutReference{replace_all(name, ":", "-") + ".oci", {}};
  }
  if (!chosen.local) return chosen;
  if (const auto* remote = std::get_if<ImageName>(&*chosen.local)) {
    // More likely a directory than a wish to publish on Docker Hub.
    if (remote->host == ImageName::kDockerHub &&
        match(arguments.output, R"((docker://|(index\.)?docker\.io/).*)").empty()) {
      throw InvalidInput(fmt::format("`-o {}` names no registry and no format", arguments.output),
                         "write oci:DIR for a directory, or use --push");
    }
    chosen.pushed.push_back(*remote);
    chosen.local.reset();
    return chosen;
  }
  auto* file = std::get_if<FileReference>(&*chosen.local);
  if (file != nullptr && file->format == FileReference::Format::docker_archive &&
      file->tag.empty()) {
    std::string words = lowercase(name);
    for (char& c : words) c = (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') ? c : ' ';
    file->tag = trim(words).empty() ? "image" : join(split(words, " "), "-");
  }
  check_writable(*chosen.local);
  return chosen;
}

std::vector<ImageName> registry_names(const Strings& references) {
  std::vector<ImageName> names;
  for (const std::string& text : references) {
    const ImageReference reference = parse_reference(text);
    if (!std::holds_alternative<ImageName>(reference))
      throw InvalidInput(fmt::format("`{}` is not in a registry", text));
    names.push_back(std::get<ImageName>(reference));
  }
  return names;
}

void upload_image(Push& push, const StoredImage& stored, std::vector<Artifact> artifacts,
                  const Cache& cache) {
  if (const auto sbom = make_sbom(stored))
    artifacts.push_back(Artifact::of(kSpdxType, *sbom, cache));
  push.upload(stored, artifacts);
}

void finish_push(Push& push, const StoredImage& stored, std::vector<Artifact> artifacts,
                 const Cache& cache) {
  upload_image(push, stored, std::move(artifacts), cache);
  push.tag(stored);
}

void write_in_place(const std::string& file, Bytes content) {
  if (!(std::ofstream(file) << content << std::flush)) throw_errno("write", file);
}

void write_digest_file(const Arguments& arguments, const StoredImage& stored) {
  if (!arguments.digest_file.empty()) write_in_place(arguments.digest_file, stored.digest().str());
}

}  // namespace cudaimg
