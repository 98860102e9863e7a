#include "spec/pip.h"

#include <fmt/core.h>

#include "python/names.h"
#include "spec/patterns.h"

namespace cudaimg {
namespace {

std::vector<Located<std::string>> read_pip_lines(const Value& value) {
  std::vector<Located<std::string>> lines;
  for (const Value& item : value.list()) {
    for (const std::string& line : split(replace_all(item.text(), "\\\n", ""), "\n")) {
      if (line.find_first_of("<>=!") == 0) {
        item.fail(fmt::format("`{}` names no package", line),
                  "in [...], quote a requirement that holds a comma: \"numpy>=1.26,<2\"");
      }
      lines.push_back({line, item.where()});
    }
  }
  return lines;
}

}  // namespace

PipRequest read_pip(const Value& value, const fs::path& directory) {
  PipRequest request;
  if (!value.is_map()) {
    request.lines = read_pip_lines(value);
    return request;
  }
  const Fields fields(
      value, {"packages", "from", "indexes", "find_links", "exclude", "override", "bytecode"});
  if (const auto from = fields["from"]) {
    from->matching(R"((.*/)?(uv\.lock|pyproject\.toml|pylock(\.[^./]+)?\.toml))",
                   "a uv.lock, pylock.toml or pyproject.toml",
                   "for a requirements file, list `-r FILE` under `packages`");
    if (!fs::is_regular_file(directory / from->text()))
      from->fail(fmt::format("there is no file `{}`", from->text()));
    request.from = from->located_text();
  }
  for (const Value& item : fields.list("exclude")) {
    request.exclude.push_back(normalize_package_name(
        item.matching(R"([\w.-]+)", "a package's name", "leave out its version")));
  }
  if (const auto overrides = fields["override"]) {
    for (const Located<std::string>& line : read_pip_lines(*overrides))
      request.overrides.push_back(line.value);
  }
  if (const auto packages = fields["packages"]) request.lines = read_pip_lines(*packages);
  if (const auto bytecode = fields["bytecode"]) request.bytecode = bytecode->boolean();
  for (const Value& index : fields.list("indexes")) {
    request.indexes.push_back(index.matching(kIndexPattern, "an index's URL",
                                             "for a directory of wheels, use `find_links`"));
  }
  for (const Value& item : fields.list("find_links")) {
    const std::string link = item.text();
    if (link.find("://") == std::string::npos && !fs::exists(directory / link))
      item.fail(fmt::format("there is no directory `{}`", link));
    request.find_links.push_back(link);
  }
  return request;
}

}  // namespace cudaimg
