#include "debian/sources.h"

#include <fmt/core.h>

#include <algorithm>

#include "debian/control.h"
#include "debian/mirrors.h"
#include "os/settings_files.h"
#include "os/signature.h"
#include "rootfs/system.h"

namespace cudaimg {
namespace {

bool is_off(std::string_view value) {
  return !match(lowercase(value), "no|false|off|0|disable|without").empty();
}

class SourceReader {
 public:
  explicit SourceReader(const Root& root) : root_(root) {}

  void read_one_line_style(const std::string& text) {
    for (const std::string& line : split(text, "\n")) {
      const Strings parts =
          match(trim(cut(line, '#').first), R"(deb\s+(?:\[(.*?)\]\s+)?(\S+)\s+(\S+)(.*))");
      if (parts.empty()) continue;
      std::map<std::string, std::string> options;
      for (const std::string& option : split(parts[1], " \t")) options.emplace(cut(option, '='));
      add({parts[2], parts[3], parts[4], options["arch"], options["signed-by"],
           options["check-valid-until"]});
    }
  }

  void read_paragraph_style(std::string text) {
    // A comment may stand between the lines of one field.
    for (size_t at = 0; (at = text.find("\n#", at)) != std::string::npos;)
      text.erase(at, text.find('\n', at + 1) - at);
    for (const std::string_view paragraph : control_paragraphs(text)) {
      const auto field = [&](const char* name) {
        return std::string(control_field(paragraph, name));
      };
      if (std::ranges::count(split(field("Types"), kSpace), "deb") == 0 || is_off(field("Enabled")))
        continue;
      add({field("URIs"), field("Suites"), field("Components"), field("Architectures"),
           field("Signed-By"), field("Check-Valid-Until")});
    }
  }

  const std::vector<AptSource>& sources() const { return sources_; }

 private:
  static constexpr const char* kSpace = " \t\r\n";

  /// An entry of either style, as it is written.
  struct Fields {
    std::string uris;
    std::string suites;
    std::string components;
    std::string architectures;
    std::string signed_by;
    std::string check_valid_until;
  };

  void add(const Fields& fields) {
    const std::string own = platform_of(root_)->architecture;
    const Strings architectures = split(replace_all(fields.architectures, ",", " "), kSpace);
    if (!architectures.empty() && std::ranges::count(architectures, own) == 0 &&
        std::ranges::count(architectures, "all") == 0)
      return;
    const auto words = [&](const std::string& text) {
      return split(replace_all(text, "$(ARCH)", own), kSpace);
    };
    for (std::string uri : words(fields.uris)) {
      if (!uri.starts_with("http://") && !uri.starts_with("https://")) {
        throw InvalidInput(fmt::format("the base's apt source `{}` is not on http or https", uri));
      }
      while (uri.ends_with('/')) uri.pop_back();
      sources_.push_back({.name = without_credentials(uri),
                          .mirrors = {uri},
                          .suites = words(fields.suites),
                          .components = words(fields.components),
                          .keyring = keys(fields.signed_by),
                          .check_expiry = !is_off(fields.check_valid_until)});
    }
  }

  std::string keys(const std::string& signed_by) const {
    if (is_armoured(signed_by)) return binary_keys(signed_by);
    Strings files = split(signed_by, ", \n");
    if (files.empty()) {
      files = files_in(root_, "etc/apt/trusted.gpg.d", {".gpg", ".asc"});
      files.emplace_back("etc/apt/trusted.gpg");
    }
    std::string all;
    for (const std::string& file : files) all += binary_keys(read_or_empty(root_, file));
    return all;
  }

  const Root& root_;
  std::vector<AptSource> sources_;
};

}  // namespace

std::vector<AptSource> sources_of(const DebianRelease& release) {
  const std::string chosen = environment("CUDAIMG_DEBIAN_KEYRING");
  const fs::path keyring = chosen.empty() ? DebianRecipe::get().keyring : chosen;
  if (!fs::exists(keyring)) {
    throw Error(fmt::format("Debian's signing keys are not at `{}`", keyring.string()),
                "install debian-archive-keyring, or set CUDAIMG_DEBIAN_KEYRING");
  }
  std::vector<AptSource> sources;
  for (const DebianArchive& archive : DebianRecipe::get().archives) {
    sources.push_back({archive.name,
                       mirrors_of(archive),
                       suites_of(archive, release),
                       {"main"},
                       binary_keys(read_file(keyring))});
  }
  return sources;
}

std::vector<AptSource> sources_in(const Root& root) {
  SourceReader reader(root);
  reader.read_one_line_style(read_or_empty(root, "etc/apt/sources.list"));
  for (const std::string& file : files_in(root, "etc/apt/sources.list.d", {".list", ".sources"})) {
    if (file.ends_with(".list")) {
      reader.read_one_line_style(read_or_empty(root, file));
    } else {
      reader.read_paragraph_style(read_or_empty(root, file));
    }
  }
  return reader.sources();
}

std::vector<AptSource> with_repositories(std::vector<AptSource> sources,
                                         const OsRepositories& repositories,
                                         const std::string& codename) {
  for (AptSource& own : sources) {
    for (const OsRepository& repository : repositories) {
      // A repository that the spec names may have a newer key than the base has for it.
      if (repository.name == own.name) own.keyring += repository.keys;
      if (!repository.url.empty()) continue;
      own.more_components.insert(own.more_components.end(), repository.components.begin(),
                                 repository.components.end());
    }
  }
  for (const OsRepository& repository : repositories) {
    if (repository.url.empty()) continue;
    std::string suite = repository.suite;
    if (suite.empty()) suite = repository.components.empty() ? "/" : codename;
    if (suite.empty()) throw LocatedError(repository.where, "this repository needs a `suite`");
    sources.push_back({repository.name,
                       {repository.url},
                       {suite},
                       repository.components.empty() ? Strings{"main"} : repository.components,
                       repository.keys,
                       repository.priority});
  }
  return sources;
}

}  // namespace cudaimg
