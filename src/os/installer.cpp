#include "os/installer.h"

#include <fmt/core.h>

#include <set>

#include "net/url.h"
#include "os/extract.h"
#include "os/signature.h"

namespace cudaimg {
namespace {

/// As in the pin file that NVIDIA's guides install.
constexpr int kInstallerPriority = 600;

void unpack_installer(const fs::path& file, const Root& root) {
  const File input = File::open(file);
  if (input.size() > 8 && input.read_at(0, 8) == "!<arch>\n") return extract_deb(file, root);
  extract_rpm(file, root);
}

}  // namespace

Digest installer_digest(const CudaInstaller& installer, const Cache& cache) {
  return installer.sha256 ? *installer.sha256 : cache.identify(installer.path).digest;
}

std::string vendored_title(const CudaInstaller& installer, const Cache& cache) {
  return "installer " + installer_digest(installer, cache).hex();
}

fs::path fetch_installer(const CudaInstaller& installer, Workspace& workspace) {
  const Cache& cache = workspace.cache();
  const Digest digest = installer_digest(installer, cache);
  if (const auto saved = workspace.vendored(vendored_title(installer, cache));
      saved && saved->digest == digest)
    return workspace.fetch(*saved);
  if (!installer.url.empty())
    return cache.blobs().path(workspace.download(installer.url, digest, 0).digest);
  if (const Digest found = cache.identify(installer.path).digest; found != digest)
    throw LocatedError(installer.where, fmt::format("the installer's SHA-256 is {}", found.hex()));
  return installer.path;
}

OsRepository installer_repository(const CudaInstaller& installer, PackageFormat format,
                                  Workspace& workspace) {
  const Digest digest = installer_digest(installer, workspace.cache());
  const Root root(with_context("cannot read `cuda.installer`", [&] {
    return workspace.cache().tree(
        Digest::of_list({"installer", digest.str()}), [&](const fs::path& tree) {
          unpack_installer(fetch_installer(installer, workspace), Root(tree));
        });
  }));
  const bool rpm = format == PackageFormat::rpm;
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(root.locate("var"), absent)) {
    const std::string directory = "var/" + entry.path().filename().string();
    if (!(rpm ? root.has(directory + "/repodata")
              : root.has(directory + "/Release") || root.has(directory + "/InRelease")))
      continue;
    std::set<std::string> keys;
    for (const fs::directory_entry& file : fs::directory_iterator(root.locate(directory))) {
      const std::string name = file.path().filename();
      if (name.ends_with(".pub") || name.ends_with("keyring.gpg"))
        keys.insert(binary_keys(read_file(root.locate(fmt::format("{}/{}", directory, name)))));
    }
    if (keys.empty()) throw LocatedError(installer.where, "the installer holds no key");
    return {.name = CudaInstaller::kArchive,
            .url = file_url(root.locate(directory)),
            .keys = join({keys.begin(), keys.end()}, ""),
            .priority = kInstallerPriority,
            .where = installer.where};
  }
  throw LocatedError(
      installer.where, fmt::format("the installer holds no {} repository", rpm ? "rpm" : "apt"),
      fmt::format("this base needs NVIDIA's local .{} installer", rpm ? "rpm" : "deb"));
}

}  // namespace cudaimg
