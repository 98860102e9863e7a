#include <fmt/core.h>

#include "init/importers.h"
#include "init/requirements.h"
#include "init/script.h"
#include "spec/document.h"

namespace cudaimg {
namespace {

void leave_out(const Value::Member& member, const std::string& reason, Draft& draft) {
  draft.leave_out(member.key.where(), member.name, reason);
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
  add_script(step, stage);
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
    for (const Value& line : value.list())
      add_requirement_line(line.located_text(), directory, draft);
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
