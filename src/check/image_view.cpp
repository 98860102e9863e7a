#include "check/image_view.h"

#include <fmt/core.h>

#include "check/knowledge.h"
#include "python/names.h"

namespace cudaimg {
namespace {

/// The absolute form of a path in a RECORD.
std::string recorded_path(const std::string& site, std::string_view recorded) {
  std::string directory = site;
  for (; recorded.starts_with("../"); recorded.remove_prefix(3)) directory = parent_of(directory);
  return directory.append("/").append(recorded);
}

}  // namespace

std::string Binary::str(size_t more) const {
  const std::string files = "/" + path + (more == 0 ? "" : fmt::format(" and {} more", more));
  return package == nullptr ? files : fmt::format("`{}` ({})", package->name, files);
}

ImageView::ImageView(std::span<const LayerContents> layers, Platform platform)
    : platform_(platform) {
  for (const LayerContents& layer : layers) add_layer(layer);
  const auto is_gone = [&](const auto& item) {
    const auto entry = tree_.entries().find(item.first);
    return entry == tree_.entries().end() ||
           (entry->second.type != EntryType::file && entry->second.type != EntryType::hard_link);
  };
  std::erase_if(binaries_, is_gone);
  std::erase_if(files_, is_gone);
  for (auto it = binaries_.begin(); it != binaries_.end();) {
    const auto binary = it++;
    if (binary->second.elf->platform != platform) foreign_.insert(binaries_.extract(binary));
  }
  for (const auto& [path, binary] : binaries_) {
    if (!binary.elf->is_program) libraries_.emplace(binary.name(), &binary);
  }
  for (const auto& [path, content] : files_) {
    if (path.ends_with(".dist-info/METADATA")) add_python_package(parent_of(path));
    if (path.ends_with(".list")) add_debian_package(path);
  }
}

void ImageView::add_layer(const LayerContents& layer) {
  tree_.add_layer(layer.entries);
  std::string directory;
  std::string real_directory;
  for (const Entry& entry : layer.entries) {
    if (entry.type != EntryType::file && entry.type != EntryType::hard_link) continue;
    if (std::string parent = parent_of(entry.path); parent != directory) {
      real_directory = resolve(directory = std::move(parent));
    }
    const std::string path =
        directory == real_directory ? entry.path : real_directory + "/" + name_of(entry.path);
    binaries_.erase(path);
    files_.erase(path);
    if (entry.type == EntryType::hard_link) {
      const std::string target = resolve(entry.target);
      if (const Binary* same = binary(target)) binaries_[path] = {path, same->size, same->elf};
      if (const auto same = files_.find(target); same != files_.end()) files_[path] = same->second;
    } else if (const auto elf = layer.binaries.find(entry.path); elf != layer.binaries.end()) {
      binaries_[path] = {path, entry.size, &elf->second};
    } else if (const auto file = layer.files.find(entry.path); file != layer.files.end()) {
      files_[path] = file->second;
    }
  }
}

void ImageView::add_python_package(const std::string& dist_info) {
  const std::string site = parent_of(dist_info);
  // What a package bundles, or a cache holds, is not installed.
  if (site.empty() || site.find("-packages/") != std::string::npos ||
      matches(Knowledge::get().ignored, "/" + dist_info)) {
    return;
  }
  const std::string directory = name_of(dist_info);
  const auto [name, version] = cut(Bytes(directory).substr(0, directory.rfind('.')), '-');
  InstalledPackage& package = packages_.emplace_back(
      InstalledPackage{normalize_package_name(name), std::string(version), site});
  for (const std::string& line : split(read(dist_info + "/METADATA"), "\n")) {
    const Bytes text = trim(cut(line, ':').second);
    package.requirements.emplace(
        normalize_package_name(text.substr(0, text.find_first_of(" <>=!~;[(@"))), text);
  }
  for (const std::string& line : split(read(dist_info + "/RECORD"), "\r\n")) {
    // A quoted path has a comma in it, which no library's has.
    if (line.starts_with('"')) continue;
    const auto [path, rest] = cut(line, ',');
    package.files.emplace_back(recorded_path(site, path), cut(rest, ',').first);
    claim(package.files.back().first, package);
  }
}

void ImageView::add_debian_package(const std::string& list) {
  const std::string file = name_of(list);
  const InstalledPackage& package = packages_.emplace_back(
      InstalledPackage{file.substr(0, std::min(file.find(':'), file.rfind('.')))});
  for (const std::string& path : split(read(list), "\n")) {
    const bool top_level_link = !path.starts_with("/usr/");
    claim(top_level_link ? resolve(parent_of(path)) + "/" + name_of(path) : path.substr(1),
          package);
  }
}

void ImageView::claim(const std::string& path, const InstalledPackage& package) {
  if (const auto found = binaries_.find(path); found != binaries_.end()) {
    found->second.package = &package;
  }
}

std::string ImageView::resolve(std::string_view path) const {
  try {
    return tree_.resolve(path);
  } catch (const Error&) {
    return {};
  }
}

const Entry* ImageView::find(std::string_view path) const {
  return tree_.find(resolve(path));
}

const Binary* ImageView::binary(std::string_view path) const {
  const auto found = binaries_.find(resolve(path));
  return found == binaries_.end() ? nullptr : &found->second;
}

Bytes ImageView::read(std::string_view path) const {
  const auto found = files_.find(resolve(path));
  return found == files_.end() ? Bytes() : found->second;
}

std::vector<const Binary*> ImageView::libraries(const std::string& pattern) const {
  const std::string start = pattern.substr(0, pattern.find_first_of("*?["));
  std::vector<const Binary*> found;
  for (auto it = libraries_.lower_bound(start);
       it != libraries_.end() && it->first.starts_with(start); ++it) {
    if (matches(pattern, it->first)) found.push_back(it->second);
  }
  return found;
}

const InstalledPackage* ImageView::python_package(const std::string& pattern) const {
  for (const InstalledPackage& package : packages_) {
    if (package.is_python() && matches(pattern, package.name)) return &package;
  }
  return nullptr;
}

}  // namespace cudaimg
