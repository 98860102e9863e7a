#include "debian/index.h"

#include <curl/curl.h>
#include <fmt/core.h>

#include <ctime>

#include "archive/reader.h"
#include "base/process.h"
#include "debian/control.h"

namespace cudaimg {
namespace {

/// The signed text of an InRelease file. Debian signs with several keys; as for apt, one good
/// signature by a known key is enough.
std::string signed_text(const std::string& in_release, const std::string& keyring,
                        const Cache& cache) {
  const auto gpgv = find_program("gpgv");
  if (!gpgv) throw Error("gpgv, which checks Debian's signatures, is missing", "install gpgv");
  const CommandResult result = run_command(
      {.arguments = {*gpgv, "--keyring", cache.blobs().path(cache.blobs().add(keyring).digest),
                     "--status-fd", "2", "--output", "-"},
       .input = in_release});
  const auto reports = [&](const char* status) {
    return result.err.find(fmt::format("\n[GNUPG:] {} ", status)) != std::string::npos;
  };
  if (reports("GOODSIG") && !reports("BADSIG") && !reports("ERROR")) return result.out;
  Strings reasons = split(result.err, "\n");
  std::erase_if(reasons, [](const std::string& line) { return !line.starts_with("gpgv:"); });
  throw Error("it has no good signature from a trusted key:" + last_lines(join(reasons, "\n"), 9));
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

void add_suite(const AptSource& source, const std::string& mirror, const std::string& suite,
               Workspace& workspace, std::vector<PackageIndex>& indexes) {
  const bool flat = suite.ends_with('/');
  const std::string directory = join({mirror, clean_path(flat ? suite : "dists/" + suite)}, "/") +
                                (clean_path(suite).empty() ? "" : "/");
  const std::string url = directory + "InRelease";
  const Digest key = Digest::of_list({"InRelease", url});
  const bool offline = workspace.http().offline();
  const auto kept = offline ? workspace.cache().record(key) : std::nullopt;
  const std::string in_release = kept ? *kept : workspace.http().get(url);

  with_context(fmt::format("cannot trust {}", url), [&] {
    const std::string release = signed_text(in_release, source.keyring, workspace.cache());
    check_release(release, suite, offline);
    write_file(workspace.cache().record_path(key), in_release);
    const Strings hashes = split(control_field(release, "SHA256"), " \n");
    for (const std::string& component : flat ? Strings{""} : source.components) {
      const auto listed = listed_index(hashes, flat ? "" : component + "/binary-amd64/");
      if (!listed) throw Error(fmt::format("it lists no amd64 packages for `{}`", component));
      indexes.push_back({source.name, mirror, directory, listed->first, listed->second});
    }
  });
}

/// All the suites of one source, from the first mirror that has them.
std::vector<PackageIndex> source_indexes(const AptSource& source, Workspace& workspace) {
  return first_success(source.mirrors, [&](const std::string& mirror) {
    std::vector<PackageIndex> indexes;
    for (const std::string& suite : source.suites)
      add_suite(source, mirror, suite, workspace, indexes);
    return indexes;
  });
}

}  // namespace

std::vector<PackageIndex> find_indexes(const std::vector<AptSource>& sources,
                                       Workspace& workspace) {
  std::vector<PackageIndex> indexes;
  for (const AptSource& source : sources) {
    const auto found = with_context(fmt::format("cannot read the archive `{}`", source.name),
                                    [&] { return source_indexes(source, workspace); });
    indexes.insert(indexes.end(), found.begin(), found.end());
  }
  return indexes;
}

std::string read_index(const PackageIndex& index, Workspace& workspace) {
  // The address by hash stays right while the mirror is being updated.
  const std::string by_hash =
      fs::path(parent_of(index.path)) / "by-hash/SHA256" / index.blob.digest.hex();
  return with_context(fmt::format("cannot read the packages of `{}`", index.archive), [&] {
    const fs::path file = workspace.fetch(
        index.blob,
        {[&] { return index.directory + index.path; }, [&] { return index.directory + by_hash; }},
        0);
    std::string text;
    decompress(file_source(file), [&](Bytes bytes) { text += bytes; });
    return text;
  });
}

}  // namespace cudaimg
