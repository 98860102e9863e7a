#include "rpm/sources.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/ini.h"
#include "net/url.h"
#include "os/listing.h"
#include "os/settings_files.h"
#include "os/signature.h"
#include "rootfs/system.h"

namespace cudaimg {
namespace {

/// dnf's default. A lower number wins there.
constexpr int kDnfPriority = 99;
/// A list may hold hundreds, and each dead one costs a timeout.
constexpr size_t kMirrorsToTry = 5;

bool is_on(const IniSection& section, const std::string& key, bool by_default) {
  if (!section.contains(key)) return by_default;
  return !match(lowercase(section.at(key)), "1|yes|true|on").empty();
}

/// The addresses in a plain list, or in a metalink.
Strings mirrors_in(const std::string& list, bool metalink) {
  const std::string end = metalink ? "/repodata/repomd.xml" : "";
  Strings mirrors;
  for (const std::string& piece : split(list, metalink ? "<>" : "\r\n")) {
    const std::string_view url = trim(piece);
    if (url.starts_with("http") && url.ends_with(end) && mirrors.size() < kMirrorsToTry)
      mirrors.emplace_back(url.substr(0, url.size() - end.size()));
  }
  return mirrors;
}

class RepoReader {
 public:
  RepoReader(const Root& root, Workspace& workspace) : root_(root), workspace_(workspace) {
    const std::string system = os_name(root);
    const std::string major(cut(cut(system, ':').second, '.').first);
    variables_ = {{"arch", platform_of(root)->machine},
                  {"basearch", platform_of(root)->machine},
                  {"releasever", major},
                  {"releasever_major", major}};
    for (const char* directory : {"etc/yum/vars", "etc/dnf/vars"}) {
      for (const std::string& path : files_in(root, directory, {""}))
        variables_[name_of(path)] = trim(read_or_empty(root, path));
    }
  }

  /// Replaces `$name` and `${name}`. An unknown one stays.
  std::string expand(std::string text) const {
    for (const auto& [name, value] : variables_) {
      for (const std::string& form : {fmt::format("${{{}}}", name), fmt::format("${}", name)})
        text = replace_all(text, form, value);
    }
    return text;
  }

  RpmSource read(const std::string& id, IniSection section) const {
    RpmSource source{
        .name = id,
        .mirrors = split(expand(section["baseurl"]), ", \n"),
        .signed_packages = is_on(section, "gpgcheck", true),
        .metadata = is_on(section, "repo_gpgcheck", false) ? RpmSource::Signed::always
                                                           : RpmSource::Signed::no,
        .overrides_modules = is_on(section, "module_hotfixes", false),
        .priority = kDefaultPriority + kDnfPriority -
                    static_cast<int>(parse_number(section["priority"]).value_or(kDnfPriority))};
    const std::string list = section[section.contains("metalink") ? "metalink" : "mirrorlist"];
    if (source.mirrors.empty() && !list.empty()) {
      const std::string text = read_listing(remote(expand(list)), workspace_);
      if (text.find("<metalink") != std::string::npos) source.metalink = text;
      source.mirrors = mirrors_in(expand(text), !source.metalink.empty());
    }
    if (source.mirrors.empty()) throw Error("it has no address");
    for (std::string& mirror : source.mirrors) mirror = remote(mirror);
    if (!source.signed_packages && source.metadata == RpmSource::Signed::no) return source;
    for (const std::string& url : split(expand(section["gpgkey"]), ", \n")) {
      const auto path = url_local_path(url);
      source.keys += binary_keys(path ? read_or_empty(root_, path->native())
                                      : read_listing(remote(url), workspace_));
    }
    return source;
  }

 private:
  /// A file: URL in the base would lead to the host's files.
  static std::string remote(std::string url) {
    if (!url.starts_with("http://") && !url.starts_with("https://"))
      throw InvalidInput(fmt::format("`{}` is not on http or https", url));
    while (url.ends_with('/')) url.pop_back();
    return url;
  }

  const Root& root_;
  Workspace& workspace_;
  /// Backwards, so that a name comes before those that it starts with.
  std::map<std::string, std::string, std::greater<>> variables_;
};

}  // namespace

std::vector<RpmSource> rpm_sources(const Root& root, const OsRepositories& more,
                                   Workspace& workspace) {
  const RepoReader reader(root, workspace);
  std::map<std::string, IniSection> sections;
  for (const std::string& path : files_in(root, "etc/yum.repos.d", {".repo"}))
    sections.merge(parse_ini(read_or_empty(root, path), "="));
  Strings ids;
  for (const auto& [id, section] : sections) ids.push_back(id);

  std::vector<RpmSource> sources;
  for (const OsRepository& repository : more) {
    if (!repository.url.empty()) {
      if (!repository.suite.empty() || !repository.components.empty()) {
        throw LocatedError(repository.where,
                           "this base uses rpm, whose repositories have no suite or components");
      }
      // The spec's entry replaces the base's own for that address, whose key may be out of date.
      const std::string url = reader.expand(repository.url);
      std::erase_if(sections, [&](const auto& section) {
        const auto address = section.second.find("baseurl");
        return address != section.second.end() && (reader.expand(address->second) == url ||
                                                   reader.expand(address->second) == url + "/");
      });
      sources.push_back({.name = repository.name,
                         .mirrors = {url},
                         .keys = repository.keys,
                         .overrides_modules = true,
                         .priority = repository.priority.value_or(kDefaultPriority)});
    }
    for (const std::string& id : repository.components) {
      if (!sections.contains(id)) {
        throw LocatedError(repository.where, fmt::format("the base has no repository `{}`", id),
                           suggest(id, ids));
      }
      sections[id]["enabled"] = "1";
    }
  }
  for (const auto& section : sections) {
    if (!is_on(section.second, "enabled", true)) continue;
    sources.push_back(with_context(fmt::format("cannot read the repository `{}`", section.first),
                                   [&] { return reader.read(section.first, section.second); }));
  }
  return sources;
}

}  // namespace cudaimg
