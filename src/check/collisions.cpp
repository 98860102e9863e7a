// Python packages that write different bytes to one path.

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <unordered_map>

#include "check/knowledge.h"
#include "check/rules.h"

namespace cudaimg {
namespace {

struct Claim {
  const InstalledPackage* package;
  std::string_view hash;
};
/// The first for each path.
using Claims = std::unordered_map<std::string_view, Claim>;

void check_directories(const Claims& claims, Findings& findings) {
  std::set<std::string> messages;
  for (const auto& [path, claim] : claims) {
    for (size_t end = path.find('/'); end != Bytes::npos; end = path.find('/', end + 1)) {
      const auto file = claims.find(path.substr(0, end));
      if (file == claims.end()) continue;
      messages.insert(fmt::format("/{} is a file in `{}` and a directory in `{}`", file->first,
                                  file->second.package->name, claim.package->name));
    }
  }
  for (const std::string& message : messages) {
    findings.push_back(
        {"file-collision", Severity::error, message, "keep one of the two packages"});
  }
}

}  // namespace

void check_collisions(const Subject& subject, Findings& findings) {
  Claims claims;
  std::map<std::pair<std::string, std::string>, Strings> collisions;
  for (const InstalledPackage& package : subject.image.packages()) {
    for (const auto& [path, hash] : package.files) {
      if (hash.empty() || path.ends_with(".pyc")) continue;
      const Claim& first = claims.try_emplace(path, Claim{&package, hash}).first->second;
      if (first.hash != hash && first.package->name != package.name) {
        collisions[std::minmax(first.package->name, package.name)].push_back(path);
      }
    }
  }
  check_directories(claims, findings);
  const Strings& interchangeable = Knowledge::get().interchangeable;
  for (const auto& [names, paths] : collisions) {
    const auto& [one, other] = names;
    // A stray README or tests/__init__.py does no harm. Half of another package's machine code
    // does.
    const auto code = std::ranges::find_if(
        paths, [&](const std::string& path) { return subject.image.binary(path) != nullptr; });
    const bool harmless =
        code == paths.end() || (matches(interchangeable, one) && matches(interchangeable, other));
    findings.push_back(
        {"file-collision", harmless ? Severity::warning : Severity::error,
         fmt::format("`{}` and `{}` install different content at /{}{}", one, other,
                     code == paths.end() ? paths.front() : *code,
                     paths.size() > 1 ? fmt::format(" and {} more", paths.size() - 1) : ""),
         fmt::format("keep one of the two, as with `pip.exclude: [{}]`", one)});
  }
}

}  // namespace cudaimg
