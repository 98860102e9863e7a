#include "archive/entry.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/limits.h"
#include "base/text.h"

namespace cudaimg {

void pass_on(Entry entry, Bytes content, const EntrySink& sink) {
  entry.size = content.size();
  sink(entry, [&](const Sink& bytes) { bytes(content); });
}

std::string read_all(const Content& content) {
  std::string all;
  content(limit::kListInMemory.appending_to(all, "a file that is read into memory"));
  return all;
}

std::string clean_path(std::string_view path) {
  limit::kPath.check(path.size(), "a path");
  Strings parts = split(path, "/");
  std::erase(parts, ".");
  if (std::ranges::count(parts, "..") > 0 || path.find('\0') != std::string_view::npos) {
    throw Error(fmt::format("the path `{}` leads out of its archive", path));
  }
  return join(parts, "/");
}

std::string follow_links(std::string_view path,
                         const std::function<std::string(const std::string&)>& target_of) {
  constexpr int kMostLinks = 40;
  const Strings parts = split(path, "/");
  Strings remaining(parts.rbegin(), parts.rend());
  std::string resolved;
  for (int links = 0; !remaining.empty();) {
    const std::string name = std::move(remaining.back());
    remaining.pop_back();
    if (name == ".") continue;
    if (name == "..") {
      resolved = parent_of(resolved);
      continue;
    }
    const std::string next = resolved.empty() ? name : join({resolved, name}, "/");
    limit::kPath.check(next.size(), "a path");
    const std::string target = target_of(next);
    if (target.empty()) {
      resolved = next;
      continue;
    }
    if (++links > kMostLinks) throw Error(fmt::format("the links in `{}` form a loop", path));
    if (target.starts_with('/')) resolved.clear();
    const Strings more = split(target, "/");
    remaining.insert(remaining.end(), more.rbegin(), more.rend());
  }
  return resolved;
}

std::string parent_of(std::string_view path) {
  const size_t slash = path.rfind('/');
  return std::string(path.substr(0, slash == std::string_view::npos ? 0 : slash));
}

std::string name_of(std::string_view path) {
  return std::string(path.substr(path.rfind('/') + 1));
}

}  // namespace cudaimg
