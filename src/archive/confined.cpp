#include "archive/confined.h"

#include <fmt/core.h>

#include <memory>
#include <unordered_map>

#include "base/text.h"

namespace cudaimg {
namespace {

/// Stands for the place where the archive is unpacked.
const std::string kTop = "archive";

class Guard {
 public:
  void check(const Entry& entry) {
    if (entry.type == EntryType::symlink &&
        (entry.target.empty() || entry.target.find('\0') != Bytes::npos))
      throw Error(fmt::format("the link `{}` has no valid target", entry.path));
    std::string target = entry.type == EntryType::symlink ? entry.target : "";
    if (entry.type == EntryType::hard_link) {
      const auto earlier = seen_.find(place_of(entry.target));
      if (earlier == seen_.end()) {
        throw Error(fmt::format("`{}` is a hard link to `{}`, which the archive does not hold",
                                entry.path, entry.target));
      }
      target = earlier->second;
    }
    const auto [place, is_new] = seen_.try_emplace(place_of(entry.path), target);
    if (!is_new && place->second != target)
      throw Error(fmt::format("the archive holds `{}` twice, once as a link", entry.path));
    has_links_ = has_links_ || !target.empty();
  }

 private:
  std::string place_of(const std::string& path) const {
    std::string place = kTop + "/" + path;
    if (!has_links_) return place;
    const auto require_inside = [&](bool inside) {
      if (inside) return;
      throw Error(fmt::format("the path `{}` leads out of its archive through a link", path));
    };
    bool first = true;
    const std::string parent = follow_links(parent_of(place), [&](const std::string& step) {
      require_inside(std::exchange(first, false) || step.starts_with(kTop + "/"));
      const auto found = seen_.find(step);
      return found == seen_.end() ? "" : found->second;
    });
    require_inside(!parent.empty());
    return parent + "/" + name_of(path);
  }

  /// Each entry's place, with its target if it is a symbolic link.
  std::unordered_map<std::string, std::string> seen_;
  bool has_links_ = false;
};

}  // namespace

EntrySink confined(EntrySink sink) {
  return [guard = std::make_shared<Guard>(), sink = std::move(sink)](const Entry& entry,
                                                                     const Content& content) {
    guard->check(entry);
    sink(entry, content);
  };
}

}  // namespace cudaimg
