#include "check/loader.h"

#include <fmt/core.h>

#include <algorithm>

#include "check/knowledge.h"

namespace cudaimg {
namespace {

/// The absolute directories of a search path.
Strings expand(std::string_view search_path, const std::string& origin, Platform platform) {
  const std::string home = "/" + origin;
  Strings directories;
  for (const std::string& item : split(search_path, ":;")) {
    std::string directory = replace_all(item, "${LIB}", "$LIB");
    for (const char* word : {"${ORIGIN}", "$ORIGIN"})
      directory = replace_all(directory, word, home);
    if (!directory.starts_with('/')) continue;
    directories.push_back(replace_all(directory, "$LIB", "lib/" + platform.triplet()));
    if (directories.back() != directory) {
      directories.push_back(replace_all(directory, "$LIB", "lib64"));
    }
  }
  return directories;
}

LoaderCache read_cache(const ImageView& image) {
  try {
    return {image.read(LoaderCache::kPath), image.platform()};
  } catch (const Error&) {
    return {Bytes(), image.platform()};  // ld.so ignores a damaged one.
  }
}

/// Whether NVIDIA's wheels are loaded by the time that this file is.
bool follows_preloader(const ImageView& image, const Binary& binary) {
  const auto preloads = [](const InstalledPackage* package) {
    return package != nullptr && matches(Knowledge::get().preloaders, package->name);
  };
  const auto is_preloader = [](const auto& requirement) {
    return matches(Knowledge::get().preloaders, requirement.first);
  };
  const auto is_from_framework = [&](const std::string& name) {
    return !Knowledge::get().is_cuda_library(name) &&
           std::ranges::any_of(image.libraries(name), preloads, &Binary::package);
  };
  return preloads(binary.package) ||
         (binary.package != nullptr &&
          std::ranges::any_of(binary.package->requirements, is_preloader)) ||
         std::ranges::any_of(binary.elf->needed, is_from_framework);
}

}  // namespace

Loader::Loader(const ImageView& image, std::string_view library_path, bool uses_gpu)
    : image_(image),
      library_path_(expand(library_path, "", image.platform())),
      built_in_(image.platform().library_directories()),
      cache_(read_cache(image)),
      uses_gpu_(uses_gpu) {
  if (image.find(fmt::format("lib/ld-musl-{}.so.1", image.platform()->machine)) != nullptr)
    built_in_.emplace_back("/usr/local/lib");
}

Loader::Found Loader::search(const Strings& directories, const std::string& name) const {
  for (const std::string& directory : directories) {
    const auto [place, is_new] = seen_.try_emplace(join({directory, name}, "/"));
    if (is_new) place->second = {image_.binary(place->first), image_.resolve(directory)};
    if (place->second.binary != nullptr) return place->second;
  }
  return {};
}

Loader::Found Loader::search_late(const Strings& runpath, const std::string& name) const {
  Found found = search(runpath, name);
  if (const auto cached = found.binary == nullptr ? cache_.find(name) : std::nullopt) {
    found = search({parent_of(*cached)}, name_of(*cached));
  }
  return found.binary == nullptr ? search(built_in_, name) : found;
}

const Binary* Loader::find(const std::string& name) const {
  const Binary* found = search(library_path_, name).binary;
  return found == nullptr ? search_late({}, name).binary : found;
}

Strings Loader::directories() const {
  Strings all = library_path_;
  const auto& entries = image_.tree().entries();
  for (auto it = entries.lower_bound("etc/ld.so.conf");
       it != entries.end() && it->first.starts_with("etc/ld.so.conf"); ++it) {
    if (!it->first.ends_with(".conf")) continue;
    for (const std::string& line : split(image_.read(it->first), "\n")) {
      if (trim(line).starts_with('/')) all.emplace_back(trim(cut(line, '#').first));
    }
  }
  all.insert(all.end(), built_in_.begin(), built_in_.end());
  return all;
}

/// Python code often loads a library by its path, or imports a package that does, before the
/// module that needs it. No such code is read here, so any package's library counts as loaded.
/// NVIDIA's wheels have no code, and count only where some package is known to load them.
Loader::Found Loader::find_preloaded(const Binary& root, const std::string& name) const {
  if (root.elf->is_program) return {};
  for (const Binary* library : image_.libraries(name)) {
    if (!library->is_in_wheel()) continue;
    const bool is_loaded =
        library->is_in_nvidia_wheel() ? follows_preloader(image_, root) : !library->is_bundled();
    if (is_loaded || library->package == root.package) return {library, parent_of(library->path)};
  }
  return {};
}

Loader::Found Loader::follow(const Found& from, const Binary& root, Link& link) const {
  const std::string& name = link.name;
  if (name.find('/') != std::string::npos) {
    return search(expand(parent_of(name), from.origin, image_.platform()), name_of(name));
  }
  const std::string& runpath = from.binary->elf->runpath;
  if (Found found = search(runpath.empty() ? from.rpath : Strings(), name); found.binary != nullptr)
    return found;
  Found late = search_late(expand(runpath, from.origin, image_.platform()), name);
  if (Found found = search(library_path_, name); found.binary != nullptr) {
    if (late.binary != found.binary) link.hidden = late.binary;
    return found;
  }
  return late.binary == nullptr ? find_preloaded(root, name) : late;
}

const Strings& Loader::needs_of(const Binary& binary) const {
  const auto [place, is_new] = needs_.try_emplace(&binary, binary.elf->needed);
  Strings& names = place->second;
  if (!is_new || !uses_gpu_ ||
      (binary.package != nullptr && binary.package->name.ends_with("-cpu"))) {
    return names;
  }
  Strings patterns = look_up(Knowledge::get().dlopens, binary.name());
  if (patterns.empty()) patterns = look_up(Knowledge::get().dlopens, "/" + binary.path);
  for (const std::string& pattern : patterns) {
    const auto present = image_.libraries(pattern);
    const auto own = std::ranges::find(present, binary.package, &Binary::package);
    names.push_back(present.empty() ? pattern : (own == present.end() ? present[0] : *own)->name());
  }
  return names;
}

const Binary* Loader::interpreter_of(const Binary& root) const {
  const size_t prefix = root.path.rfind("/lib/python");
  if (root.elf->is_program || prefix == std::string::npos) return nullptr;
  return image_.binary(root.path.substr(0, prefix) + "/bin/python3");
}

std::vector<Link> Loader::load(const Binary& root) const {
  std::deque<Found> objects;
  std::map<std::string, const Binary*> by_name;
  const auto add = [&](Found found, const Strings& inherited) {
    if (std::ranges::count(objects, found.binary, &Found::binary) > 0) return;
    const ElfFacts& elf = *found.binary->elf;
    found.rpath = expand(elf.runpath.empty() ? elf.rpath : "", found.origin, image_.platform());
    found.rpath.insert(found.rpath.end(), inherited.begin(), inherited.end());
    by_name.emplace(elf.soname, found.binary);
    objects.push_back(std::move(found));
  };

  std::vector<Link> links;
  size_t next = 0;
  for (const Binary* first : {interpreter_of(root), &root}) {
    if (first == nullptr) continue;
    links.clear();
    add({first, parent_of(first->path)}, objects.empty() ? Strings() : objects.front().rpath);
    for (; next < objects.size(); ++next) {
      const Found& from = objects[next];
      for (const std::string& name : needs_of(*from.binary)) {
        Link link{from.binary, name, by_name[name]};
        if (link.to == nullptr) {
          Found found = follow(from, root, link);
          link.to = by_name[name] = found.binary;
          if (link.to != nullptr) add(std::move(found), from.rpath);
        }
        links.push_back(std::move(link));
      }
    }
  }
  std::erase_if(links, [](const Link& link) {
    return link.to == nullptr && matches(Knowledge::get().driver_libraries, link.name);
  });
  return links;
}

}  // namespace cudaimg
