#include "debian/sources.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "debian/control.h"
#include "debian/mirrors.h"
#include "rootfs/system.h"

namespace cudaimg {
namespace {

constexpr std::string_view kArmour = "-----BEGIN PGP";

/// gpgv reads only the binary form.
std::string binary_keys(const std::string& keys) {
  if (keys.find(kArmour) == std::string::npos) return keys;
  std::string binary;
  std::string block;
  for (const std::string& raw : split(keys, "\n")) {
    const std::string_view line = trim(raw);
    if (line.starts_with("-----END")) binary += base64_decode(block);
    if (line.starts_with("-----")) {
      block.clear();
    } else if (line != "." && line.find(':') == Bytes::npos &&
               !(line.size() == 5 && line[0] == '=')) {
      block += line;  // Not a header, the checksum, or the dot for an empty line in a control file.
    }
  }
  return binary;
}

Strings files_in(const Root& root, const std::string& directory, const Strings& extensions) {
  std::set<std::string> paths;
  std::error_code absent;
  for (const fs::directory_entry& file : fs::directory_iterator(root.locate(directory), absent)) {
    if (std::ranges::count(extensions, file.path().extension().string()) > 0) {
      paths.insert(directory + "/" + file.path().filename().string());
    }
  }
  return {paths.begin(), paths.end()};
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
      add(parts[2], {parts[3]}, parts[4], options["arch"], options["signed-by"]);
    }
  }

  void read_paragraph_style(const std::string& text) {
    for (const std::string_view paragraph : control_paragraphs(text)) {
      const auto field = [&](const char* name) {
        return std::string(control_field(paragraph, name));
      };
      if (std::ranges::count(split(field("Types"), " \n"), "deb") == 0 || field("Enabled") == "no")
        continue;
      for (const std::string& uri : split(field("URIs"), " \n")) {
        add(uri, split(field("Suites"), " \n"), field("Components"), field("Architectures"),
            field("Signed-By"));
      }
    }
  }

  const std::vector<AptSource>& sources() const { return sources_; }

 private:
  void add(std::string uri, const Strings& suites, const std::string& components,
           const std::string& architectures, const std::string& signed_by) {
    if (!architectures.empty() && architectures.find("amd64") == std::string::npos) return;
    if (!uri.starts_with("http://") && !uri.starts_with("https://")) {
      throw InvalidInput(fmt::format("the base's apt source `{}` is not on http or https", uri));
    }
    while (uri.ends_with('/')) uri.pop_back();
    sources_.push_back(
        {without_credentials(uri), {uri}, suites, split(components, " \t\n"), keys(signed_by)});
  }

  std::string keys(const std::string& signed_by) const {
    if (signed_by.find(kArmour) != std::string::npos) return binary_keys(signed_by);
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

}  // namespace cudaimg
