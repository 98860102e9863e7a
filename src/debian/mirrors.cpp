#include "debian/mirrors.h"

#include <algorithm>

#include "base/process.h"
#include "debian/snapshots.h"
#include "net/url.h"
#include "os/installation.h"

namespace cudaimg {
namespace {

/// The host's apt sources, as lines of "URI suite component".
const Strings& host_sources() {
  static const Strings sources = [] {
    const auto apt = find_program("apt-get");
    if (!apt) return Strings();
    return split(
        run_command({{*apt, "indextargets", "--no-release-info",
                      // Otherwise apt first spends half a second reading its package lists.
                      "-oDir::State::lists=/nonexistent", "-oDir::State::status=/dev/null",
                      "-oDir::Cache::pkgcache=", "-oDir::Cache::srcpkgcache=", "--format",
                      "$(REPO_URI) $(RELEASE) $(COMPONENT)"}})
            .out,
        "\n");
  }();
  return sources;
}

bool serves(const DebianArchive& archive, const std::string& suite) {
  Strings codenames = {"stable", "oldstable", "oldoldstable", "testing", "unstable", "sid"};
  for (const DebianRelease& release : DebianRecipe::get().releases) {
    codenames.push_back(release.codename);
  }
  return std::ranges::any_of(codenames, [&](const std::string& codename) {
    return suite == replace_all(archive.suites.front(), "{}", codename);
  });
}

/// Debian's cloud images name a file that lists the mirrors.
std::string expand_mirror_list(const std::string& uri) {
  constexpr std::string_view kPrefix = "mirror+";
  if (!uri.starts_with(kPrefix)) return uri;
  const auto list = url_local_path(uri.substr(kPrefix.size(), uri.size() - kPrefix.size() - 1));
  if (!list || !fs::is_regular_file(*list)) return {};
  const Strings words = split(read_file(*list), " \t\n");
  const auto first =
      std::ranges::find_if(words, [](auto& word) { return word.starts_with("http"); });
  return first == words.end() ? "" : *first;
}

}  // namespace

Strings mirrors_of(const DebianArchive& archive, const std::string& locked) {
  Strings mirrors;
  const auto add = [&](std::string url) {
    while (url.ends_with('/')) url.pop_back();
    if (!url.empty() && std::ranges::count(mirrors, url) == 0) mirrors.push_back(url);
  };
  add(environment(archive.variable.c_str()));
  if (!mirrors.empty()) return mirrors;
  for (const std::string& source : host_sources()) {
    const Strings words = split(source, " ");
    if (words.size() == 3 && words[2] == "main" && serves(archive, words[1])) {
      add(expand_mirror_list(words[0]));
    }
  }
  // Other vendors' repositories use Debian's suite names too. A mirror is named like the archive.
  std::ranges::stable_sort(mirrors, std::greater(), [&](const std::string& url) {
    return url.ends_with("/" + archive.name);
  });
  add(locked);
  add(archive.fallback);
  return mirrors;
}

fs::path fetch_deb(const std::string& name, const OsPins& pins, Workspace& workspace) {
  const OsPin& pin = pins.packages.at(name);
  Strings mirrors = {pins.mirrors.at(pin.archive)};
  bool mirror_chosen = false;
  for (const DebianArchive& archive : DebianRecipe::get().archives) {
    if (archive.name != pin.archive) continue;
    mirrors = mirrors_of(archive, mirrors[0]);
    mirror_chosen = !environment(archive.variable.c_str()).empty();
  }
  if (pins.snapshots.contains(pin.archive)) {
    std::ranges::copy(mirrors_of(pins.snapshots.at(pin.archive), mirror_chosen),
                      std::back_inserter(mirrors));
  }
  return fetch_package(name, pin, mirrors, workspace);
}

}  // namespace cudaimg
