#include "build/compiled_layers.h"

#include <fmt/core.h>

#include <set>

#include "archive/root_writer.h"
#include "base/embedded.h"
#include "build/copy_layers.h"
#include "build/step_layers.h"
#include "build/workshop.h"
#include "cuda/verifier.h"
#include "python/source_location.h"

namespace cudaimg {
namespace {

const FileSet kNoFiles{Digest::of({}), [](const EntrySink&) {}};

void pass_on_kept(const BuildRequest::Kept& kept, const Root& root, Workspace& workspace,
                  const EntrySink& sink) {
  const fs::path path = root.locate(kept.from.value);
  if (!fs::exists(path)) {
    throw LocatedError(kept.from.where,
                       fmt::format("the steps have made no `{}`", kept.from.value));
  }
  const bool directory = fs::is_directory(path);
  const std::string to = clean_path(kept.to);
  if (directory && !to.empty()) sink({.path = to, .type = EntryType::directory, .mode = 0755}, {});
  FileSet::local(path, {}, workspace).under(to).each([&](Entry entry, const Content& content) {
    if (!directory) entry.path = to;
    sink(entry, content);
  });
}

Blob run_build(const BuildContext& context, const std::vector<Copy>& copies,
               const Workshop& workshop, Stage& stage) {
  RootWriter writer(stage.root(), {.keep_directory_links = true});
  for (const Copy& copy : copies) {
    copy.place(fs::is_directory(stage.root().locate(copy.request().to)), {},
               [&](const Entry& entry, const Content& content) { writer.add(entry, content); });
  }
  for (const BuildRequest::Kept& kept : context.spec.build.keep)
    mark_as_outdated(stage.root().locate(kept.from.value));
  Secrets secrets;
  for (const Step& step : context.spec.build.run) {
    const Stage::Command command = command_for(step, context);
    workshop.run(stage, command);
    secrets.add(command.secrets);
  }
  return store_as_tar(
      [&](const EntrySink& sink) {
        for (const BuildRequest::Kept& kept : context.spec.build.keep) {
          pass_on_kept(kept, stage.root(), context.workspace,
                       [&](const Entry& entry, const Content& content) {
                         sink(entry, secrets.guarded(entry, content));
                       });
        }
      },
      context.workspace.cache());
}

}  // namespace

void add_kept_layer(const BuildContext& context,
                    const std::map<std::string, LayerGraph::Node>& sources, Underlay& underlay,
                    LayerGraph& graph) {
  const BuildRequest& build = context.spec.build;
  if (build.run.empty()) return;
  Workshop workshop(
      context, context.lock.wheels, true, [](const std::string&) { return true; }, graph);
  for (const auto& [name, node] : sources) {
    // The project's own packages stay out, or editing one would run the steps again.
    if (SourceLocation::parse(context.lock.sources.at(name).source).kind !=
        SourceLocation::Kind::directory)
      workshop.add(node);
  }

  FileSet source = kNoFiles;
  std::vector<Copy> copies;
  Strings recipe;
  Strings places;
  for (const FileCopy& request : build.files) {
    const Copy copy(request, context);
    if (&request == build.files.data() && request.to == BuildRequest::kDirectory && request.into &&
        !request.mode && !request.unpack) {
      source = copy.files();
      continue;
    }
    copies.push_back(copy);
    recipe.insert(recipe.end(), {copy.options(), copy.files().digest.str()});
  }
  for (const Step& step : build.run) recipe.push_back(step_identity(step));
  for (const BuildRequest::Kept& kept : build.keep) {
    recipe.insert(recipe.end(), {kept.from.value, kept.to});
    places.push_back(kept.to);
  }
  const auto work = [copies, workshop, &context](Stage& stage) {
    return run_build(context, copies, workshop, stage);
  };
  add_archive_layer("build", workshop.add_work("build", recipe, source, work, graph), places,
                    context, underlay, graph);
}

LayerGraph::Nodes add_user_kernels(const BuildContext& context, LayerGraph& graph) {
  if (context.spec.verify.kernels.empty()) return {};
  WheelPins wheels = context.lock.wheels;
  std::erase_if(wheels, [](const auto& pin) { return !is_nvidia_library(pin.first); });
  const Workshop workshop(
      context, wheels, true, [](const std::string&) { return true; }, graph);
  const std::string script(embedded("stage/kernel.sh"));
  LayerGraph::Nodes programs;
  std::set<fs::path> names;
  for (const auto& [path, where] : context.spec.verify.kernels) {
    if (!names.insert(path.stem()).second)
      throw LocatedError(where, "another kernel has this name too");
    // The headers beside it come along.
    const IgnoreRules rules =
        context.ignored().with(path.parent_path(), {"/*", "!/*.cu", "!/*.cuh", "!/*.h", "!/*.hpp"});
    const BuildRequest::Kept kept{{"/tmp/program", where},
                                  fmt::format("{}/checks/{}", kVerifierHome, path.stem().string())};
    const auto work = [workshop, script, kept, file = path.filename().string(),
                       &context](Stage& stage) {
      workshop.run(stage,
                   {.title = "nvcc",
                    .arguments = {"/bin/sh", "-c", script, "sh", "./" + file, kept.from.value}});
      return store_as_tar(
          [&](const EntrySink& sink) { pass_on_kept(kept, stage.root(), context.workspace, sink); },
          context.workspace.cache());
    };
    programs.push_back(workshop.add_work(
        layer_name("kernel", path.filename().native()), {script, path.filename()},
        FileSet::directory(path.parent_path(), rules, context.workspace), work, graph));
  }
  return programs;
}

}  // namespace cudaimg
