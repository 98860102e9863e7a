#include "conda/package.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "archive/whiteout.h"
#include "archive/zip.h"
#include "conda/micromamba.h"
#include "files/file_set.h"
#include "net/url.h"
#include "python/scripts.h"

namespace cudaimg {
namespace {

using Json = nlohmann::json;

Json parse_or_empty(const std::string& text) {
  return text.empty() ? Json::object() : Json::parse(text);
}

/// In a binary, each string that holds the placeholder keeps its length, and ends in more NULs.
std::string with_prefix(std::string content, const std::string& placeholder, bool binary) {
  const std::string prefix = "/" + kCondaPrefix;
  if (!binary || placeholder.empty()) return replace_all(std::move(content), placeholder, prefix);
  if (placeholder.size() < prefix.size())
    throw Error(fmt::format("its prefix `{}` is too short to replace", placeholder));
  for (size_t at = content.find(placeholder); at != std::string::npos;
       at = content.find(placeholder, at + 1)) {
    const size_t size = std::min(content.find('\0', at), content.size()) - at;
    std::string text = replace_all(content.substr(at, size), placeholder, prefix);
    text.resize(size, '\0');
    content.replace(at, size, text);
  }
  return content;
}

/// Bytecode that names its source's time must name the time that the source has in the image.
void set_source_time(std::string& bytecode, const Version& python) {
  const bool has_flags = python >= Version{3, 7};
  if (bytecode.size() < 16 || (has_flags && load<uint32_t>(bytecode, 4) != 0)) return;
  std::string time;
  append(time, static_cast<uint32_t>(kFileTime));
  bytecode.replace(has_flags ? 8 : 4, time.size(), time);
}

std::string noarch_path(const std::string& path, const Version& python) {
  const auto [top, rest] = cut(path, '/');
  if (top == "site-packages") return fmt::format("lib/python{}/{}", python.first(2).str(), path);
  return top == "python-scripts" ? "bin/" + std::string(rest) : path;
}

}  // namespace

CondaPackage::CondaPackage(const FilePin& pin, Workspace& workspace)
    : pin_(pin),
      file_(workspace.fetch(
          pin.blob, {[&] { return pin.source; }, [&] { return at_configured_mirror(pin.source); }},
          pin.blob.size)),
      cache_(workspace.cache()) {}

std::string CondaPackage::cannot_unpack() const {
  return fmt::format("cannot unpack `{}`", url_file_name(pin_.source));
}

void CondaPackage::read_part(std::string_view part, const EntrySink& sink) const {
  fs::path tar = file_;
  const TempPath scratch = cache_.scratch();
  if (pin_.source.ends_with(".conda")) {
    const ZipReader zip(file_);
    const auto found = std::ranges::find_if(
        zip.entries(), [&](const ZipEntry& entry) { return entry.name.starts_with(part); });
    if (found == zip.entries().end()) throw Error("it is not a conda package");
    tar = scratch / "part";
    const File file = File::create(tar);
    zip.stream(*found, [&](Bytes bytes) { file.write(bytes); });
  }
  FileSet::archive(pin_.blob, [&] { return tar; }).each(sink);
}

std::map<std::string, std::string> CondaPackage::info() const {
  std::map<std::string, std::string> files;
  read_part("info-", [&](const Entry& entry, const Content& content) {
    if (parent_of(entry.path) == "info" && entry.path.ends_with(".json") && content)
      files[name_of(entry.path)] = read_all(content);
  });
  if (!files.contains("paths.json") || !files.contains("index.json"))
    throw Error("it has no info/paths.json or no info/index.json");
  return files;
}

void CondaPackage::read(const EntrySink& sink) const {
  with_context(cannot_unpack(), [&] {
    read_part("pkg-", [&](const Entry& entry, const Content& content) {
      if (cut(entry.path, '/').first == "info") return;
      refuse_whiteout(entry.path);
      sink(entry, content);
    });
  });
}

Strings CondaPackage::distributions() const {
  std::set<std::string> names;
  const Json paths =
      with_context(cannot_unpack(), [&] { return Json::parse(info().at("paths.json")); });
  for (const Json& file : paths.at("paths")) {
    const std::string path = file.at("_path");
    if (path.find("-info") == std::string::npos) continue;
    const Strings parts = match(
        path,
        R"((?:lib/python[^/]+/)?site-packages/([^/-]+-[^/-]+)[^/]*\.(?:dist|egg)-info(?:/.*)?)");
    if (!parts.empty()) names.insert(parts[1]);
  }
  return {names.begin(), names.end()};
}

void CondaPackage::install(const Version& python, const EntrySink& sink) const {
  auto files = info();
  Json record = Json::parse(files["index.json"]);
  const Json link = parse_or_empty(files["link.json"]).value("noarch", Json::object());
  const bool noarch = link.value("type", "") == "python";
  const Json paths = Json::parse(files["paths.json"]);
  std::map<std::string, Json> prefixed;
  for (const Json& file : paths.at("paths")) {
    if (file.contains("prefix_placeholder")) prefixed.emplace(file.at("_path"), file);
  }

  const auto place = [&](const std::string& path) {
    return kCondaPrefix + "/" + (noarch ? noarch_path(path, python) : path);
  };
  record["files"] = Json::array();
  read([&](const Entry& packed, const Content& content) {
    Entry entry = packed;
    entry.path = clean_path(place(packed.path));
    entry.mode =
        entry.type == EntryType::symlink
            ? 0777
            : (entry.type == EntryType::directory || (entry.mode & 0100U) != 0 ? 0755 : 0644);
    if (entry.type == EntryType::hard_link) entry.target = place(entry.target);
    if (entry.type != EntryType::directory)
      record["files"].push_back(entry.path.substr(kCondaPrefix.size() + 1));
    const auto replaced = prefixed.find(packed.path);
    if (!content || (replaced == prefixed.end() && !entry.path.ends_with(".pyc")))
      return sink(entry, content);
    std::string bytes = read_all(content);
    if (replaced != prefixed.end()) {
      bytes = with_prefix(std::move(bytes), replaced->second.at("prefix_placeholder"),
                          replaced->second.value("file_mode", "") == "binary");
    }
    if (entry.path.ends_with(".pyc")) set_source_time(bytes, python);
    pass_on(entry, bytes, sink);
  });
  const std::string entry_points =
      "[console_scripts]\n" + join(link.value("entry_points", Strings()), "\n");
  for (const auto& [command, script] : entry_point_launchers(entry_points))
    pass_on({.path = place("bin/" + command), .mode = 0755}, script, sink);
  const std::string stem =
      fmt::format("{}-{}-{}", record.value("name", ""), pin_.version, record.value("build", ""));
  pass_on({.path = clean_path(fmt::format("{}/conda-meta/{}.json", kCondaPrefix, stem))},
          record.dump(1), sink);
}

}  // namespace cudaimg
