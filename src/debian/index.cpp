#include "debian/index.h"

#include <curl/curl.h>
#include <fmt/core.h>

#include <ctime>

#include "archive/reader.h"
#include "base/process.h"
#include "debian/mirrors.h"

namespace cudaimg {
namespace {

fs::path keyring() {
  const std::string chosen = environment("CUDAIMG_DEBIAN_KEYRING");
  fs::path path = fs::absolute(chosen.empty() ? DebianRecipe::get().keyring : chosen);
  if (!fs::exists(path)) {
    throw Error(fmt::format("Debian's signing keys are not at `{}`", path.string()),
                "install debian-archive-keyring, or set CUDAIMG_DEBIAN_KEYRING");
  }
  return path;
}

/// The signed text of an InRelease file. Debian signs with several keys; as for apt, one good
/// signature by a known key is enough.
std::string signed_text(const std::string& in_release) {
  const auto gpgv = find_program("gpgv");
  if (!gpgv) throw Error("gpgv, which checks Debian's signatures, is missing", "install gpgv");
  const CommandResult result = run_command(
      {.arguments = {*gpgv, "--keyring", keyring(), "--status-fd", "2", "--output", "-"},
       .input = in_release});
  const auto reports = [&](const char* status) {
    return result.err.find(fmt::format("\n[GNUPG:] {} ", status)) != std::string::npos;
  };
  if (reports("GOODSIG") && !reports("BADSIG") && !reports("ERROR")) return result.out;
  Strings reasons = split(result.err, "\n");
  std::erase_if(reasons, [](const std::string& line) { return !line.starts_with("gpgv:"); });
  throw Error("it has no good signature from Debian's keys:" + last_lines(join(reasons, "\n"), 9));
}

void check_release(std::string_view release, const std::string& suite, bool offline) {
  if (const auto codename = control_field(release, "Codename"); codename != suite) {
    throw Error(fmt::format("it describes `{}`, not `{}`", codename, suite));
  }
  const std::string expiry(control_field(release, "Valid-Until"));
  if (!offline && !expiry.empty() && curl_getdate(expiry.c_str(), nullptr) < std::time(nullptr)) {
    throw Error(fmt::format("it expired on {}", expiry), "check the mirror, and this host's clock");
  }
}

PackageIndex index_at(const std::string& mirror, const std::string& archive,
                      const std::string& suite, Workspace& workspace) {
  const std::string url = fmt::format("{}/dists/{}/InRelease", mirror, suite);
  const Digest key = Digest::of_list({"InRelease", url});
  const bool offline = workspace.http().offline();
  const auto kept = offline ? workspace.cache().record(key) : std::nullopt;
  const std::string in_release = kept ? *kept : workspace.http().get(url);

  return with_context(fmt::format("cannot trust {}", url), [&] {
    const std::string release = signed_text(in_release);
    check_release(release, suite, offline);
    write_file(workspace.cache().record_path(key), in_release);
    const Strings words = split(control_field(release, "SHA256"), " \n");
    for (const std::string name : {"Packages.xz", "Packages.gz", "Packages"}) {
      for (size_t i = 0; i + 2 < words.size(); i += 3) {
        if (words[i + 2] != "main/binary-amd64/" + name) continue;
        return PackageIndex{
            archive, mirror, suite, words[i + 2],
            Blob{Digest::from_hex(words[i]), parse_number(words[i + 1]).value_or(0)}};
      }
    }
    throw Error("it lists no amd64 packages with a SHA-256");
  });
}

/// All the suites of one archive, from the first mirror that has them.
std::vector<PackageIndex> archive_indexes(const DebianArchive& archive,
                                          const DebianRelease& release, Workspace& workspace) {
  std::exception_ptr first_failure;
  for (const std::string& mirror : mirrors_of(archive)) {
    try {
      std::vector<PackageIndex> indexes;
      for (const std::string& suite : suites_of(archive, release)) {
        indexes.push_back(index_at(mirror, archive.name, suite, workspace));
      }
      return indexes;
    } catch (const Error&) {
      if (!first_failure) first_failure = std::current_exception();
    }
  }
  std::rethrow_exception(first_failure);
}

}  // namespace

std::vector<PackageIndex> find_indexes(const DebianRelease& release, Workspace& workspace) {
  std::vector<PackageIndex> indexes;
  for (const DebianArchive& archive : DebianRecipe::get().archives) {
    const auto found = with_context(fmt::format("cannot read the archive `{}`", archive.name),
                                    [&] { return archive_indexes(archive, release, workspace); });
    indexes.insert(indexes.end(), found.begin(), found.end());
  }
  return indexes;
}

std::string read_index(const PackageIndex& index, Workspace& workspace) {
  const std::string suite = fmt::format("{}/dists/{}/", index.mirror, index.suite);
  // The address by hash stays right while the mirror is being updated.
  const std::string by_hash = parent_of(index.path) + "/by-hash/SHA256/" + index.blob.digest.hex();
  return with_context(fmt::format("cannot read the packages of `{}`", index.suite), [&] {
    const fs::path file = workspace.fetch(
        index.blob, {[&] { return suite + index.path; }, [&] { return suite + by_hash; }}, 0);
    std::string text;
    decompress(file_source(file), [&](Bytes bytes) { text += bytes; });
    return text;
  });
}

std::string_view control_field(std::string_view paragraph, std::string_view name) {
  const std::string label = fmt::format("\n{}:", name);
  size_t start = label.size() - 1;
  if (!paragraph.starts_with(label.substr(1))) {
    start = paragraph.find(label);
    if (start == std::string_view::npos) return {};
    start += label.size();
  }
  size_t end = paragraph.find('\n', start);
  while (end != std::string_view::npos && paragraph.substr(end).starts_with("\n ")) {
    end = paragraph.find('\n', end + 1);
  }
  return trim(paragraph.substr(start, end - start));
}

}  // namespace cudaimg
