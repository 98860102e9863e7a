#include "debian/index.h"

#include <curl/curl.h>
#include <fmt/core.h>

#include <algorithm>
#include <ctime>

#include "archive/entry.h"
#include "debian/control.h"
#include "debian/snapshots.h"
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

void check_release(std::string_view release, const std::string& suite, bool offline) {
  const std::string_view codename = control_field(release, "Codename");
  if (!suite.ends_with('/') && codename != suite && control_field(release, "Suite") != suite) {
    throw Error(fmt::format("it describes `{}`, not `{}`", codename, suite));
  }
  const std::string expiry(control_field(release, "Valid-Until"));
  if (!offline && !expiry.empty() && curl_getdate(expiry.c_str(), nullptr) < std::time(nullptr)) {
    throw Error(fmt::format("it expired on {}", expiry), "check the mirror, and this host's clock");
  }
}

/// The path and hash of the smallest Packages file in `directory` that a release file lists.
std::optional<std::pair<std::string, Blob>> listed_index(const Strings& hashes,
                                                         const std::string& directory) {
  for (const std::string name : {"Packages.xz", "Packages.gz", "Packages"}) {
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

void add_suite(const AptSource& source, const std::string& mirror, const std::string& suite,
               Platform platform, Workspace& workspace, std::vector<PackageIndex>& indexes) {
  const bool flat = suite.ends_with('/');
  const std::string directory = join({mirror, clean_path(flat ? suite : "dists/" + suite)}, "/") +
                                (clean_path(suite).empty() ? "" : "/");
  const std::string release = read_release(directory, source.keyring, workspace);
  with_context(fmt::format("cannot trust {}", directory),
               [&] { check_release(release, suite, workspace.http().offline()); });

  const Strings hashes = split(control_field(release, "SHA256"), " \n");
  const int priority = source.priority.value_or(priority_of(release));
  const auto add = [&](const std::string& place, bool required) {
    if (const auto listed = listed_index(hashes, place)) {
      indexes.push_back({source.name, mirror, directory, listed->first, listed->second, priority,
                         snapshot_of(release)});
    } else if (required) {
      throw Error(fmt::format("the release file in {} lists no {}Packages", directory, place));
    }
  };
  if (flat) return add("", true);
  const std::string binaries = fmt::format("/binary-{}/", platform->architecture);
  for (const std::string& component : source.components) add(component + binaries, true);
  for (const std::string& component : source.more_components) {
    if (std::ranges::count(source.components, component) == 0) add(component + binaries, false);
  }
}

/// All the suites of one source, from the first mirror that has them.
std::vector<PackageIndex> source_indexes(const AptSource& source, Platform platform,
                                         Workspace& workspace) {
  return first_success(source.mirrors, [&](const std::string& mirror) {
    std::vector<PackageIndex> indexes;
    for (const std::string& suite : source.suites)
      add_suite(source, mirror, suite, platform, workspace, indexes);
    return indexes;
  });
}

}  // namespace

std::vector<PackageIndex> find_indexes(const std::vector<AptSource>& sources, Platform platform,
                                       Workspace& workspace) {
  std::vector<PackageIndex> indexes;
  for (const AptSource& source : sources) {
    const auto found = with_context(fmt::format("cannot read the archive `{}`", source.name),
                                    [&] { return source_indexes(source, platform, workspace); });
    indexes.insert(indexes.end(), found.begin(), found.end());
  }
  return indexes;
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
