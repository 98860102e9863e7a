#include "python/project_file.h"

#include <fmt/core.h>
#include <toml++/toml.h>

#include <set>

#include "python/names.h"
#include "python/uv.h"

namespace cudaimg {
namespace {

using Node = toml::node_view<const toml::node>;

std::string text_of(Node node) {
  return node.value_or("");
}

/// `path`, which is relative to `place`, in a form that pip takes for a path.
std::string local_path(const fs::path& place, const std::string& path) {
  return (fs::path(".") / (place / path).lexically_normal()).string();
}

std::string with_subdirectory(const std::string& url, Node source) {
  return source["subdirectory"] ? url + "#subdirectory=" + text_of(source["subdirectory"]) : url;
}

/// Applies an entry of `tool.uv.sources` to a dependency, whose parts are the name, the extras and
/// the marker.
std::string from_source(const Strings& parts, Node source, Node indexes, const fs::path& place,
                        Strings& named_indexes) {
  std::string location;
  if (source["git"]) {
    const std::string revision =
        text_of(source["rev"]) + text_of(source["tag"]) + text_of(source["branch"]);
    location = "git+" + replace_all(text_of(source["git"]), "git+", "") +
               (revision.empty() ? "" : "@" + revision);
  } else if (source["path"] || source["url"]) {
    location = source["url"] ? text_of(source["url"]) : local_path(place, text_of(source["path"]));
  } else if (!source["index"]) {
    throw InvalidInput(fmt::format("the source of `{}` is a workspace", parts[1]),
                       "run `uv lock`, and name uv.lock instead");
  }
  for (size_t i = 0; indexes[i]; ++i) {
    if (source["index"] && text_of(indexes[i]["name"]) == text_of(source["index"]))
      named_indexes.push_back(text_of(indexes[i]["url"]));
  }
  return location.empty() ? parts[0]
                          : fmt::format("{}{} @ {} {}", parts[1], parts[2],
                                        with_subdirectory(location, source), parts[3]);
}

ProjectFile read_pyproject(const toml::table& file, const fs::path& place) {
  const Node dependencies = file["project"]["dependencies"];
  if (!dependencies.is_array()) {
    throw InvalidInput(
        "it has no `project.dependencies`",
        "to install the project with whatever it needs, list its directory under `packages`");
  }
  std::map<std::string, Node> sources;
  if (const toml::table* table = file["tool"]["uv"]["sources"].as_table()) {
    for (const auto& [name, source] : *table)
      sources[normalize_package_name(name.str())] = Node(source);
  }
  ProjectFile project;
  project.requires_python = text_of(file["project"]["requires-python"]);
  for (size_t i = 0; dependencies[i]; ++i) {
    std::string line = text_of(dependencies[i]);
    const Strings parts = match(line, R"( *([\w.-]+) *(\[.*?\])?[^;]*(;.*)?)");
    if (const Node source = parts.empty() ? Node() : sources[normalize_package_name(parts[1])]) {
      if (source.is_array() && (source[1] || source[0]["extra"])) {
        throw InvalidInput(fmt::format("`{}` has several sources to choose from", parts[1]),
                           "run `uv lock`, and name uv.lock instead");
      }
      line = from_source(parts, source.is_array() ? source[0] : source, file["tool"]["uv"]["index"],
                         place, project.preferred_indexes);
    }
    project.lines.push_back(line);
  }
  return project;
}

std::string pinned_line(Node package, const fs::path& place) {
  const std::string name = text_of(package["name"]);
  const std::string marker = package["marker"] ? " ; " + text_of(package["marker"]) : "";
  std::string hashes;
  const auto add_hash = [&](Node file) {
    if (file["hashes"]["sha256"]) hashes += " --hash=sha256:" + text_of(file["hashes"]["sha256"]);
  };
  add_hash(package["sdist"]);
  for (size_t i = 0; package["wheels"][i]; ++i) add_hash(package["wheels"][i]);
  for (const char* kind : {"vcs", "directory", "archive"}) {
    const Node source = package[kind];
    if (!source) continue;
    std::string location =
        source["url"] ? text_of(source["url"]) : local_path(place, text_of(source["path"]));
    if (source["commit-id"]) {
      location =
          fmt::format("{}+{}@{}", text_of(source["type"]), location, text_of(source["commit-id"]));
    }
    add_hash(source);
    return fmt::format("{} @ {}{}{}", name, with_subdirectory(location, source), marker, hashes);
  }
  return fmt::format("{}=={}{}{}", name, text_of(package["version"]), marker, hashes);
}

ProjectFile read_pins(const toml::table& file, const fs::path& place) {
  if (!file["packages"].is_array()) throw InvalidInput("it has no `packages`");
  ProjectFile project;
  project.requires_python = text_of(file["requires-python"]);
  std::set<std::string> indexes;
  for (size_t i = 0; const Node package = file["packages"][i]; ++i) {
    project.lines.push_back(pinned_line(package, place));
    if (package["index"]) indexes.insert(text_of(package["index"]));
  }
  project.indexes = {indexes.begin(), indexes.end()};
  return project;
}

}  // namespace

ProjectFile read_project_file(const Located<std::string>& file, const fs::path& directory) {
  const fs::path path = directory / file.value;
  const fs::path place = fs::path(file.value).parent_path();
  try {
    if (path.filename() == "pyproject.toml")
      return read_pyproject(toml::parse(read_text(path)), place);
    return read_pins(
        toml::parse(path.filename() == "uv.lock" ? export_uv_lock(path) : read_text(path)), place);
  } catch (const toml::parse_error& error) {
    throw LocatedError(
        file.where, fmt::format("line {} of `{}` is not valid TOML: {}", error.source().begin.line,
                                file.value, error.description()));
  } catch (const InvalidInput& error) {
    throw LocatedError(file.where, fmt::format("cannot use `{}`: {}", file.value, error.what()),
                       error.hint);
  }
}

}  // namespace cudaimg
