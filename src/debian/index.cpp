#include "debian/index.h"

#include <curl/curl.h>
#include <fmt/core.h>

#include <algorithm>
#include <ctime>

#include "archive/entry.h"
#include "debian/control.h"
#include "debian/snapshots.h"
#include "os/listing.h"
#include "os/signature.h"

namespace cudaimg {
namespace {

/// Signed inside, or else by a file beside it.
std::string read_release(const std::string& directory, const std::string& keys,
                         Workspace& workspace) {
  std::string name = "InRelease";
  std::optional<std::string> detached;
  std::optional<std::string> text = find_listing(directory + name, workspace);
  if (!text) {
    name = "Release";
    text = read_listing(directory + name, workspace);
    detached = read_listing(directory + "Release.gpg", workspace);
  }
  return with_context(fmt::format("cannot trust {}{}", directory, name),
                      [&] { return signed_text(*text, detached, keys, workspace.cache()); });
}

/// A suite such as buster/updates calls itself buster, and a release file need not name any.
bool describes(std::string_view release, const std::string& suite) {
  const Strings names = split(
      fmt::format("{}\n{}", control_field(release, "Codename"), control_field(release, "Suite")),
      "\n");
  return names.empty() || std::ranges::any_of(names, [&](const std::string& name) {
           return name == suite || name == parent_of(suite);
         });
}

void check_release(std::string_view release, const std::string& suite, bool check_expiry) {
  if (!suite.ends_with('/') && !describes(release, suite)) {
    throw Error(
        fmt::format("it describes `{}`, not `{}`", control_field(release, "Codename"), suite));
  }
  const std::string expiry(control_field(release, "Valid-Until"));
  if (check_expiry && !expiry.empty() &&
      curl_getdate(expiry.c_str(), nullptr) < std::time(nullptr)) {
    throw Error(fmt::format("it expired on {}", expiry), "check the mirror, and this host's clock");
  }
}

/// The path and hash of the smallest Packages file in `directory` that a release file lists.
std::optional<std::pair<std::string, Blob>> listed_index(const Strings& hashes,
                                                         const std::string& directory) {
  for (const std::string name :
       {"Packages.xz", "Packages.zst", "Packages.bz2", "Packages.gz", "Packages"}) {
    for (size_t i = 0; i + 2 < hashes.size(); i += 3) {
      if (hashes[i + 2] != directory + name) continue;
      return std::pair(hashes[i + 2],
                       Blob{Digest::from_hex(hashes[i]), parse_number(hashes[i + 1]).value_or(0)});
    }
  }
  return std::nullopt;
}

/// As for apt, backports and their like supply only what nothing else does.
int priority_of(std::string_view release) {
  return control_field(release, "NotAutomatic") == "yes" ? 100 : kDefaultPriority;
}

/// Whether the packages for every architecture may be only in lists of their own.
bool lists_all_apart(std::string_view release) {
  const auto words = [&](const char* field) { return split(control_field(release, field), " \t"); };
  const Strings architectures = words("Architectures");
  return (architectures.empty() || std::ranges::count(architectures, "all") > 0) &&
         std::ranges::count(words("No-Support-for-Architecture-all"), "Packages") == 0;
}

std::vector<PackageIndex> suite_indexes(const AptSource& source, const std::string& mirror,
                                        const std::string& suite, Platform platform,
                                        Workspace& workspace) {
  const bool flat = suite.ends_with('/');
  const std::string directory = join({mirror, clean_path(flat ? suite : "dists/" + suite)}, "/") +
                                (clean_path(suite).empty() ? "" : "/");
  const std::string release = read_release(directory, source.keyring, workspace);
  with_context(fmt::format("cannot trust {}", directory), [&] {
    check_release(release, suite, source.check_expiry && !workspace.http().offline());
  });

  const Strings hashes = split(control_field(release, "SHA256"), " \n");
  const int priority = source.priority.value_or(priority_of(release));
  std::vector<PackageIndex> indexes;
  const auto add = [&](const Strings& places, bool required) {
    const size_t before = indexes.size();
    for (const std::string& place : places) {
      if (const auto listed = listed_index(hashes, place)) {
        indexes.push_back({source.name, mirror, directory, listed->first, listed->second, priority,
                           snapshot_of(release)});
      }
    }
    if (required && indexes.size() == before)
      throw Error(fmt::format("the release file in {} lists no {}Packages", directory, places[0]));
  };
  if (flat) {
    add({""}, true);
    return indexes;
  }
  const auto places_of = [&](const std::string& component) {
    Strings places = {fmt::format("{}/binary-{}/", component, platform->architecture)};
    if (lists_all_apart(release)) places.push_back(component + "/binary-all/");
    return places;
  };
  for (const std::string& component : source.components) add(places_of(component), true);
  for (const std::string& component : source.more_components) {
    if (std::ranges::count(source.components, component) == 0) add(places_of(component), false);
  }
  return indexes;
}

/// What `find` gives for each of `items`, in order. All are asked at once.
template <typename Item, typename Find>
std::vector<PackageIndex> gather(const std::vector<Item>& items, const Find& find) {
  std::vector<std::future<std::vector<PackageIndex>>> answers;
  answers.reserve(items.size());
  for (const Item& item : items)
    answers.push_back(std::async(std::launch::async, find, std::cref(item)));
  std::vector<PackageIndex> indexes;
  for (auto& answer : answers) std::ranges::move(answer.get(), std::back_inserter(indexes));
  return indexes;
}

/// All the suites of one source, from the first mirror that has them.
std::vector<PackageIndex> source_indexes(const AptSource& source, Platform platform,
                                         Workspace& workspace) {
  return first_success(source.mirrors, [&](const std::string& mirror) {
    return gather(source.suites, [&](const std::string& suite) {
      return suite_indexes(source, mirror, suite, platform, workspace);
    });
  });
}

}  // namespace

std::vector<PackageIndex> find_indexes(const std::vector<AptSource>& sources, Platform platform,
                                       Workspace& workspace) {
  return gather(sources, [&](const AptSource& source) {
    return with_context(fmt::format("cannot read the archive `{}`", source.name),
                        [&] { return source_indexes(source, platform, workspace); });
  });
}

std::string read_index(const PackageIndex& index, Workspace& workspace) {
  // The address by hash stays right while the mirror is being updated.
  const std::string by_hash =
      fs::path(parent_of(index.path)) / "by-hash/SHA256" / index.blob.digest.hex();
  return with_context(fmt::format("cannot read the packages of `{}`", index.archive), [&] {
    return decompressed_text(workspace.fetch(
        index.blob,
        {[&] { return index.directory + index.path; }, [&] { return index.directory + by_hash; }},
        0));
  });
}

}  // namespace cudaimg
