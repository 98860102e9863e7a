#include "sbom/inventory.h"

#include <fmt/core.h>

#include "debian/control.h"
#include "net/url.h"
#include "python/names.h"
#include "rootfs/system.h"
#include "sandbox/sandbox.h"

namespace cudaimg {

namespace {

/// Lines of "rpm NAME VERSION ARCHITECTURE". The database's format varies with the release, so the
/// image's own rpm reads it: from a copy, since some formats write even when they are read.
std::string list_rpms(const Root& root, const Root& rpm_root, const Cache& cache) {
  for (const char* database : {"var/lib/rpm", "usr/lib/sysimage/rpm"}) {
    if (!root.has("usr/bin/rpm") || !root.has(database) || fs::is_empty(root.locate(database)))
      continue;
    const TempPath copy = cache.scratch();
    fs::copy(root.locate(database), copy.path(),
             fs::copy_options::recursive | fs::copy_options::skip_symlinks);
    return run_build_step(
        {.root = rpm_root.directory(),
         .read_only = true,
         .binds = {{copy.path(), "/tmp", true}},
         .command = {"/usr/bin/rpm", "--dbpath=/tmp", "--query", "--all", "--queryformat",
                     "rpm %{NAME} %{VERSION}-%{RELEASE} %{ARCH}\n"}});
  }
  return {};
}

}  // namespace

Inventory::Inventory(std::string_view text) {
  for (const std::string& line : split(text, "\n")) {
    if (const Strings words = split(line, " "); words.size() == 3)
      packages_[words[0]] = {words[1], words[2]};
  }
}

void Inventory::add(const std::string& type, const Package& package,
                    const std::string& qualifiers) {
  if (package.name.empty() || package.version.empty()) return;
  packages_[fmt::format("pkg:{}/{}@{}{}", type, url_escape(package.name),
                        url_escape(package.version), qualifiers)] = package;
}

void Inventory::add_python(const std::string& name, const std::string& version) {
  add("pypi", {normalize_package_name(name), version});
}

void Inventory::scan_os_packages(const Root& root, const Root& rpm_root, const Cache& cache) {
  const std::string system = os_name(root);
  const std::string vendor =
      system.starts_with(':') ? "unknown" : url_escape(std::string(cut(system, ':').first));
  const auto qualifiers = [&](std::string_view architecture) {
    return fmt::format("?arch={}&distro={}", architecture,
                       url_escape(replace_all(system, ":", "-")));
  };
  const std::string status = read_or_empty(root, kDpkgStatus);
  for (const std::string_view paragraph : installed_paragraphs(status)) {
    add("deb/" + vendor,
        {std::string(control_field(paragraph, "Package")),
         std::string(control_field(paragraph, "Version"))},
        qualifiers(control_field(paragraph, "Architecture")));
  }
  const std::string listing = list_rpms(root, rpm_root, cache);
  for (const std::string& line : split(listing, "\n")) {
    const Strings words = split(line, " ");
    if (words.size() != 4 || words[0] != "rpm" || words[1] == "gpg-pubkey") continue;
    add("rpm/" + vendor, {words[1], words[2]}, qualifiers(words[3]));
  }
}

void Inventory::scan(const Root& root, const Root& rpm_root, const Cache& cache) {
  scan_os_packages(root, rpm_root, cache);
  for (const fs::directory_entry& file : fs::recursive_directory_iterator(root.directory())) {
    if (file.is_symlink() || !file.is_regular_file()) continue;
    const std::string_view path = file.path().native();
    if (path.ends_with(".dist-info/METADATA") || path.ends_with(".egg-info/PKG-INFO") ||
        path.ends_with(".egg-info")) {
      const std::string metadata = read_file(file);
      add_python(std::string(control_field(metadata, "Name")),
                 std::string(control_field(metadata, "Version")));
    } else if (path.ends_with(".json") && file.path().parent_path().filename() == "conda-meta") {
      const Strings parts = match(file.path().stem().native(), "(.+)-([^-]+)-([^-]+)");
      if (!parts.empty()) add("conda", {parts[1], parts[2]}, "?build=" + url_escape(parts[3]));
    }
  }
}

std::string Inventory::str() const {
  std::string text;
  for (const auto& [purl, package] : packages_)
    text += fmt::format("{} {} {}\n", purl, package.name, package.version);
  return text;
}

}  // namespace cudaimg
