#include "cli/destinations.h"

#include <fmt/core.h>

#include <fstream>

#include "sbom/spdx.h"
#include "spec/slug.h"
#include "transport/transport.h"

namespace cudaimg {
namespace {

/// The reports and the archive that one variant's arguments name.
Strings files_named(const Arguments& arguments) {
  Strings files = {arguments.digest_file, arguments.junit};
  if (!arguments.output.empty()) {
    const ImageReference output = parse_reference(arguments.output);
    if (const auto* archive = std::get_if<FileReference>(&output)) files.push_back(archive->file);
  }
  std::erase(files, "");
  return files;
}

}  // namespace

Arguments for_variant(Arguments arguments, const Variant& variant) {
  const auto expand = [&](std::string& text, bool is_image) {
    text = variant.expand(text);
    if (!is_image || text.empty() || variant.name.empty()) return;
    const ImageReference reference = parse_reference(text);
    const auto* layout = std::get_if<LayoutReference>(&reference);
    const bool untagged = layout != nullptr
                              ? layout->tag.empty()
                              : std::holds_alternative<ImageName>(reference) &&
                                    text.find(':', text.rfind('/') + 1) == std::string::npos;
    if (untagged) text += ":" + variant.name;
  };
  for (Strings* references : {&arguments.push, &arguments.cache_from}) {
    for (std::string& reference : *references) expand(reference, true);
  }
  expand(arguments.output, true);
  expand(arguments.digest_file, false);
  expand(arguments.junit, false);
  return arguments;
}

std::vector<fs::path> files_written(const Variants& variants, const Arguments& arguments) {
  std::vector<fs::path> files;
  for (const Variant& variant : variants) {
    for (const std::string& file : files_named(for_variant(arguments, variant)))
      files.emplace_back(file);
  }
  return files;
}

void check_destinations(const Variants& variants, const Arguments& arguments) {
  std::map<std::string, const Variant*> owners;
  for (const Variant& variant : variants) {
    const Arguments own = for_variant(arguments, variant);
    const Destinations destinations = Destinations::of(own, variant);
    Strings places = files_named(own);
    if (destinations.local) places.push_back(to_string(*destinations.local));
    for (const ImageName& name : destinations.pushed) places.push_back(name.str());
    for (const std::string& place : places) {
      if (owners.emplace(place, &variant).first->second != &variant) {
        throw InvalidInput(fmt::format("two variants would go to `{}`", place),
                           "put {variant} in that name");
      }
    }
  }
}

Destinations Destinations::of(const Arguments& arguments, const Variant& variant) {
  const std::string& name = variant.specs.at(0).name;
  Destinations chosen{std::nullopt, registry_names(arguments.push)};
  if (!arguments.output.empty()) {
    chosen.local = parse_reference(arguments.output);
  } else if (chosen.pushed.empty()) {
    chosen.local = LayoutReference{replace_all(name, ":", "-") + ".oci", variant.name};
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
    file->tag = slug(name).empty() ? "image" : lowercase(slug(name));
    if (!variant.name.empty()) file->tag += ":" + variant.name;
  }
  check_writable(*chosen.local, variant.specs.size());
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

void write_in_place(const std::string& file, Bytes content) {
  if (!(std::ofstream(file) << content << std::flush)) throw_errno("write", file);
}

void write_digest_file(const Arguments& arguments, const Digest& digest) {
  if (!arguments.digest_file.empty()) write_in_place(arguments.digest_file, digest.str());
}

}  // namespace cudaimg
