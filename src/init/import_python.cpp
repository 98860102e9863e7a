#include <fmt/core.h>
#include <toml++/toml.h>

#include "init/importers.h"
#include "init/requirements.h"

namespace cudaimg {
namespace {

toml::table read_toml(const fs::path& file) {
  try {
    return toml::parse(read_text(file));
  } catch (const toml::parse_error& error) {
    throw InvalidInput(fmt::format("{}:{}: this is not valid TOML: {}", file.filename().string(),
                                   error.source().begin.line, error.description()));
  }
}

Location place_of(const toml::node& node, const fs::path& file) {
  return {.file = file, .line = static_cast<int>(node.source().begin.line), .text = {}};
}

void read_python_version(const fs::path& directory, Draft& draft) {
  const fs::path file = directory / ".python-version";
  if (!fs::is_regular_file(file)) return;
  for (const std::string& line : split(read_text(file), "\n")) {
    if (!line.starts_with('#')) return draft.want_python(line, {.file = file, .text = {}});
  }
}

void read_requires_python(const toml::node* node, const fs::path& file, Draft& draft) {
  if (node != nullptr && !draft.python)
    draft.want_python(node->value_or(""), place_of(*node, file));
}

void use_lock(const fs::path& file, Draft& draft) {
  const toml::table lock = read_toml(file);
  draft.spec.pip.from = {draft.relative(file), {}};
  read_requires_python(lock.get("requires-python"), file, draft);
  const auto packages = lock[file.filename() == "uv.lock" ? "package" : "packages"];
  for (size_t i = 0; packages[i]; ++i) {
    draft.requirements.push_back({fmt::format("{}=={}", packages[i]["name"].value_or(""),
                                              packages[i]["version"].value_or("")),
                                  place_of(*packages[i].node(), file)});
  }
}

void use_project(const toml::table& project, const fs::path& file, Draft& draft) {
  const auto dependencies = project["project"]["dependencies"];
  if (const toml::node* poetry = project["tool"]["poetry"]["dependencies"].node();
      poetry != nullptr && !dependencies) {
    draft.leave_out(place_of(*poetry, file), "tool.poetry.dependencies",
                    "run `poetry export`, and list its file under `pip`");
  } else if (!dependencies && project.contains("build-system")) {
    // Only a build tells the dependencies.
    add_requirement({draft.relative(file.parent_path()), {.file = file, .text = {}}}, draft);
  } else if (!project.contains("project")) {
    draft.note({.file = file, .text = {}}, "there is no [project] table, so there are no packages");
  } else {
    draft.spec.pip.from = {draft.relative(file), {}};
  }
  for (size_t i = 0; dependencies[i]; ++i) {
    draft.requirements.push_back(
        {dependencies[i].value_or(""), place_of(*dependencies[i].node(), file)});
  }
}

}  // namespace

void import_requirements(const fs::path& file, Draft& draft) {
  read_python_version(file.parent_path(), draft);
  add_requirements_file("-r", file, {.file = file, .text = {}}, draft);
}

void import_python_project(const fs::path& file, Draft& draft) {
  draft.uses_python = true;
  if (!draft.python) read_python_version(file.parent_path(), draft);
  if (file.filename() != "pyproject.toml") return use_lock(file, draft);

  const toml::table project = read_toml(file);
  read_requires_python(project["project"]["requires-python"].node(), file, draft);
  for (const char* key : {"project.optional-dependencies", "dependency-groups"}) {
    if (const toml::node* node = project.at_path(key).node()) {
      draft.leave_out(place_of(*node, file), key, "list those that you need under `pip.packages`");
    }
  }
  if (const toml::node* node = project.get("build-system");
      node != nullptr && project["project"]["dependencies"]) {
    draft.note(place_of(*node, file),
               fmt::format("to install the project itself, list `{}` under `pip.packages`",
                           draft.relative(file.parent_path())));
  }
  for (const char* name : {"uv.lock", "pylock.toml"}) {
    const fs::path lock = file.parent_path() / name;
    if (fs::is_regular_file(lock)) return use_lock(lock, draft);
  }
  use_project(project, file, draft);
}

}  // namespace cudaimg
