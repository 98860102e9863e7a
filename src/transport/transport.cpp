#include "transport/transport.h"

#include <fmt/core.h>

#include "base/activity.h"
#include "registry/pull.h"
#include "transport/archives.h"
#include "transport/squashfs.h"

namespace cudaimg {
namespace {

void write_file_image(const FileReference& reference, const ImageSet& stored,
                      Workspace& workspace) {
  const fs::path directory = fs::absolute(reference.file).parent_path();
  fs::create_directories(directory);
  TempPath::remove_abandoned(directory);
  const TempPath temporary(directory);
  if (reference.format == FileReference::Format::squashfs) {
    write_squashfs(stored.images.at(0).image, temporary.path(), workspace);
  } else {
    write_archive(reference, stored, temporary.path());
  }
  fs::rename(temporary.path(), reference.file);
}

ImageSource open_image(const ImageReference& reference, Workspace& workspace) {
  if (const auto* layout = std::get_if<LayoutReference>(&reference)) return read_layout(*layout);
  if (const auto* name = std::get_if<ImageName>(&reference)) return pull_image(*name, workspace);
  const auto& file = std::get<FileReference>(reference);
  if (file.format == FileReference::Format::squashfs)
    throw InvalidInput("cudaimg only writes squashfs");
  return read_archive(file, workspace.cache());
}

std::string cannot_read(const ImageReference& reference) {
  return fmt::format("cannot read the image `{}`", to_string(reference));
}

}  // namespace

StoredImage read_image(const ImageReference& reference, Workspace& workspace,
                       const std::optional<Platform>& platform) {
  return with_context(cannot_read(reference),
                      [&] { return open_image(reference, workspace).image(platform); });
}

ImageSet read_images(const ImageReference& reference, Workspace& workspace,
                     const std::optional<Platform>& platform) {
  if (platform) return read_image(reference, workspace, platform);
  return with_context(cannot_read(reference),
                      [&] { return open_image(reference, workspace).images(); });
}

void check_writable(const ImageReference& reference, size_t platforms) {
  if (const auto* layout = std::get_if<LayoutReference>(&reference))
    return check_layout_writable(*layout);
  const auto& target = std::get<FileReference>(reference);
  if (platforms > 1 && target.format != FileReference::Format::oci_archive) {
    throw InvalidInput(fmt::format("`{}` can hold only one platform", target.str()),
                       "choose one with --platform, or use oci:, oci-archive: or a registry");
  }
  if (target.format == FileReference::Format::squashfs) find_mksquashfs();
  if (target.format == FileReference::Format::docker_archive) ImageName::parse(target.tag);
  const fs::path& file = target.file;
  if (!fs::exists(file)) return;
  if (fs::is_regular_file(file) &&
      (fs::is_empty(file) || is_squashfs(file) || is_image_archive(file)))
    return;
  throw InvalidInput(fmt::format("`{}` exists and is not an image", file.string()),
                     "choose another place with -o");
}

void write_image(const ImageReference& reference, const ImageSet& stored, Workspace& workspace) {
  with_context(fmt::format("cannot write the image `{}`", to_string(reference)), [&] {
    const Activity writing("Writing", to_string(reference));
    check_writable(reference, stored.images.size());
    const std::vector<Layer> layers = stored.layers();
    parallel_for(layers.size(), Workspace::kConnections, [&](size_t i) { layers[i].file(); });
    if (const auto* layout = std::get_if<LayoutReference>(&reference))
      return write_layout(*layout, stored);
    write_file_image(std::get<FileReference>(reference), stored, workspace);
  });
}

}  // namespace cudaimg
