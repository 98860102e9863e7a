#include "spec/repositories.h"

#include <fmt/core.h>

#include "os/signature.h"
#include "spec/document.h"
#include "spec/steps.h"

namespace cudaimg {
namespace {

std::string read_keys(const Value& value, const fs::path& directory) {
  if (value.text().find("://") != std::string::npos)
    value.fail("`key` is a file beside the spec", "download the key once, and commit it");
  const fs::path path = read_local_path(value, directory).value;
  std::string keys;
  try {
    keys = binary_keys(read_file(path));
  } catch (const Error& error) {
    value.fail(fmt::format("cannot read `{}`: {}", value.text(), error.what()));
  }
  // The tag of a public key's packet, in the old format and in the new.
  if (keys.empty() || ((keys[0] & 0xfc) != 0x98 && (keys[0] & 0xff) != 0xc6))
    value.fail(fmt::format("`{}` holds no OpenPGP public key", value.text()));
  return keys;
}

OsRepository read_repository(const Value& value, const fs::path& directory) {
  if (!value.is_map())
    value.fail("each item of `repositories` must be a map", "write {url: ..., key: vendor.asc}");
  const Fields fields(value, {"url", "suite", "components", "key", "priority"});
  OsRepository repository{.name = {}, .url = {}, .where = value.where()};
  for (const Value& item : fields.list("components")) {
    repository.components.push_back(
        item.matching(R"(\w[\w./-]*)", "a component", "write a list, as in [contrib, non-free]"));
  }
  const auto url = fields["url"];
  if (!url) {
    if (repository.components.empty() || fields["suite"] || fields["key"] || fields["priority"])
      value.fail("a repository needs a `url`", "only `components` can stand alone");
    return repository;
  }
  repository.url =
      url->matching(R"(https?://[^\s?#]+|ppa:[\w.+-]+/[\w.+-]+)", "a repository's address",
                    "write an http or https URL without a query, or ppa:OWNER/NAME");
  if (repository.url.starts_with("ppa:")) {
    repository.url =
        fmt::format("https://ppa.launchpadcontent.net/{}/ubuntu", repository.url.substr(4));
    if (repository.components.empty()) repository.components = {"main"};
  }
  while (repository.url.ends_with('/')) repository.url.pop_back();
  repository.name = without_credentials(repository.url);
  if (const auto suite = fields["suite"]) {
    repository.suite =
        suite->matching(R"((?!.*\.\.)[\w./+~-]+)", "a suite", "write it as in sources.list");
    if (repository.suite.ends_with('/') && !repository.components.empty())
      suite->fail("a flat repository has no components");
  }
  if (!fields["key"])
    value.fail("a repository needs a `key`", "name the file with its owner's public key");
  repository.keys = read_keys(*fields["key"], directory);
  if (const auto priority = fields["priority"]) {
    repository.priority = std::stoi(priority->matching(
        R"([1-9]\d{0,3})", "a priority", "write 1 to 9999; the system's own archive has 500"));
  }
  return repository;
}

}  // namespace

OsRepositories read_repositories(const Fields& spec, const fs::path& directory) {
  OsRepositories repositories;
  for (const Value& item : spec.items("repositories"))
    repositories.push_back(read_repository(item, directory));
  return repositories;
}

CudaInstaller read_installer(const Value& value, const fs::path& directory) {
  const std::string example = "write {path: FILE} or {url: ..., sha256: ...}";
  if (!value.is_map()) value.fail("`installer` must be a map", example);
  const Fields fields(value, {"url", "path", "sha256"});
  const auto url = fields["url"];
  const auto path = fields["path"];
  const auto sha256 = fields["sha256"];
  if (url.has_value() == path.has_value() || (url && !sha256))
    value.fail("`installer` needs a `path`, or a `url` and its `sha256`", example);
  if (const Value& file = url ? *url : *path; file.text().ends_with(".run")) {
    file.fail("a .run installer holds no repository",
              "use NVIDIA's local .deb or .rpm, or see docs/repositories.md for a recipe");
  }
  CudaInstaller installer{.url = {}, .path = {}, .sha256 = {}, .where = value.where()};
  if (sha256) installer.sha256 = sha256->sha256("take it from sha256sum");
  if (url) {
    installer.url = url->matching(R"(https?://\S+)", "an http or https URL", "use `path`");
  } else {
    // With its hash given, the file is needed only by a build that must make the layer.
    installer.path = sha256 ? directory / path->text() : read_local_path(*path, directory).value;
  }
  return installer;
}

}  // namespace cudaimg
