#include <fmt/core.h>

#include "init/importers.h"
#include "init/requirements.h"
#include "init/stage.h"
#include "spec/document.h"

namespace cudaimg {
namespace {

void leave_out(const Value::Member& member, const std::string& reason, Draft& draft) {
  draft.leave_out(member.key.where(), member.name, reason);
}

void add_requirement_lines(const Value& lines, const fs::path& directory, Draft& draft) {
  for (const Value& line : lines.list())
    add_requirement_line(line.located_text(), directory, draft);
}

void read_dependency(const Value& item, const fs::path& directory, Draft& draft) {
  if (!item.is_map()) return add_conda_package(item.located_text(), draft);
  for (const Value::Member& member : item.members()) {
    if (member.name == "pip") {
      add_requirement_lines(member.value, directory, draft);
    } else {
      leave_out(member, "a spec has no such installer", draft);
    }
  }
}

void run_cog_command(const Value& item, DockerStage& stage) {
  Step step{{"", item.where()}};
  if (!item.is_map()) step.command.value = item.text();
  for (const Value::Member& member :
       item.is_map() ? item.members() : std::vector<Value::Member>()) {
    if (member.name == "command") {
      step.command.value = member.value.text();
    } else {
      leave_out(member, "give the step `secrets` instead", stage.draft);
    }
  }
  stage.run(step);
}

void read_cog_setting(const Value::Member& member, const fs::path& directory, DockerStage& stage) {
  const auto& [name, key, value] = member;
  Draft& draft = stage.draft;
  if (value.is_null()) return;
  if (name == "gpu") {
    if (value.boolean()) draft.toolkit = Draft::Toolkit::devel;
    draft.toolkit_where = key.where();
  } else if (name == "cuda") {
    draft.want_cuda(value.text(), value.where());
  } else if (name == "cudnn") {
    draft.want_cudnn(value.text(), value.where());
  } else if (name == "python_version") {
    draft.want_python(value.text(), value.where());
  } else if (name == "python_packages") {
    add_requirement_lines(value, directory, draft);
  } else if (name == "python_requirements") {
    add_requirement_line({"-r " + shell_word(value.text()), value.where()}, directory, draft);
  } else if (name == "system_packages") {
    for (const Value& item : value.list()) draft.add_package(item.located_text());
  } else if (name == "run" || name == "pre_install") {
    for (const Value& item : value.list()) run_cog_command(item, stage);
  } else {
    leave_out(member, "a spec has no such field", draft);
  }
}

}  // namespace

void import_conda_environment(const fs::path& file, Draft& draft) {
  for (const Value::Member& member : Value::load(file).members()) {
    if (member.name == "dependencies") {
      for (const Value& item : member.value.list())
        read_dependency(item, file.parent_path(), draft);
    } else if (member.name == "variables") {
      for (const auto& [name, key, value] : member.value.members()) {
        draft.add_variable(name, value.is_null() ? "" : value.text(), key.where());
      }
    } else if (member.name == "name") {
      if (!member.value.is_null()) draft.spec.name = member.value.text();
    } else {
      leave_out(member, "conda is not supported", draft);
    }
  }
}

void import_cog(const fs::path& file, Draft& draft) {
  constexpr const char* kProject = "/src";
  DockerStage stage;
  stage.draft = draft;
  stage.draft.uses_python = true;
  for (const Value::Member& member : Value::load(file).members()) {
    if (member.name == "build") {
      for (const Value::Member& setting : member.value.members()) {
        read_cog_setting(setting, file.parent_path(), stage);
      }
    } else if (member.name == "image") {
      leave_out(member, "name the image with `build --push`", stage.draft);
    } else {
      leave_out(member, "Cog's server is not in the image, so set `entrypoint`", stage.draft);
    }
  }
  draft = stage.draft;
  draft.spec.files.push_back({.from = file.parent_path(), .to = kProject});
  draft.spec.workdir = kProject;
  draft.spec.run = stage.steps(kProject, {});
}

}  // namespace cudaimg
