#include "build/placed_layer.h"

#include <fmt/core.h>

#include "base/text.h"

namespace cudaimg {

std::string PlacedLayer::enter(const std::string& directory) {
  if (entered_.first == directory) return entered_.second;
  std::string path;
  for (const std::string& name : split(tree_.resolve(directory), "/")) {
    path += name;
    const auto found = tree_.entries().find(path);
    const Entry& entry =
        found != tree_.entries().end()
            ? found->second
            : tree_.add({.path = path, .type = EntryType::directory, .mode = 0755});
    if (entry.type != EntryType::directory)
      throw InvalidInput(fmt::format("`/{}` is a file, and cannot hold others", path));
    writer_.add({.path = path, .type = entry.type, .mode = entry.mode, .owner = entry.owner});
    path += '/';
  }
  entered_ = {directory, path};
  return path;
}

void PlacedLayer::add(Entry entry, const Content& content) {
  if (entry.type == EntryType::directory && tree_.find(entry.path) != nullptr) {
    enter(entry.path);
    return;
  }
  entry.path = enter(parent_of(entry.path)) + name_of(entry.path);
  if (const auto found = tree_.entries().find(entry.path);
      found != tree_.entries().end() && found->second.type == EntryType::directory) {
    throw InvalidInput(fmt::format("`/{}` is a directory", entry.path),
                       "to put something in it, end the path with /");
  }
  if (entry.type == EntryType::hard_link) {
    entry.target = fs::path(tree_.resolve(parent_of(entry.target))) / name_of(entry.target);
    if (!added_.contains(entry.target)) {
      throw InvalidInput(fmt::format("`/{}` is a hard link to `/{}`, which is left out", entry.path,
                                     entry.target));
    }
  }
  if (entry.type != EntryType::directory && !added_.insert(entry.path).second)
    throw InvalidInput(fmt::format("there are two files for `/{}`", entry.path));
  writer_.add(tree_.add(std::move(entry)), content);
}

void PlacedLayer::add(const GeneratedFiles& files) {
  for (const auto& [path, item] : files.items()) {
    const std::string& content = item.content;
    add(item.entry, [&](const Sink& sink) { sink(content); });
  }
}

void PlacedLayer::give(const std::string& directory, Owner owner) {
  const std::string path = tree_.resolve(directory);
  enter(parent_of(path));
  const Entry* existing = tree_.find(path);
  writer_.add(tree_.add({.path = path,
                         .type = EntryType::directory,
                         .mode = existing == nullptr ? 0755 : existing->mode,
                         .owner = owner}));
}

}  // namespace cudaimg
