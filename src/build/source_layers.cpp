#include "build/source_layers.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "archive/root_writer.h"
#include "base/embedded.h"
#include "build/wheel_layers.h"
#include "build/workshop.h"
#include "cuda/catalogue.h"
#include "files/git.h"
#include "python/names.h"
#include "python/project_file.h"
#include "python/source_location.h"
#include "python/venv.h"

namespace cudaimg {
namespace {

using Kind = SourceLocation::Kind;

FileSet files_of(const SourcePin& pin, const SourceLocation& location,
                 const BuildContext& context) {
  Workspace& workspace = context.workspace;
  if (location.kind == Kind::directory) {
    const fs::path path =
        (context.spec.directory / location.address / "").lexically_normal().parent_path();
    // What an earlier build on the host has left would be taken for up to date.
    const Strings left = {"/build/lib*", "/build/temp*", "/build/bdist*",
                          "*.egg-info",  "__pycache__",  "/.venv"};
    return FileSet::directory(path, context.ignored().with(path, left), workspace);
  }
  if (location.kind == Kind::git) {
    return {Digest::of_list({pin.commit, pin.tag}),
            [url = location.address, commit = pin.commit, tag = pin.tag,
             &workspace](const EntrySink& sink) {
              FileSet::directory(check_out(url, commit, tag, workspace).directory, {}, workspace)
                  .each(sink);
            }};
  }
  return FileSet::archive(
      *pin.blob,
      [name = pin.metadata.name, file = FilePin{pin.metadata.version, location.address, *pin.blob},
       &context] { return context.wheels.fetch(name, file); });
}

/// The locked wheels are importable. Only those whose binary interface an extension may be bound
/// to, and the build requirements, count as its inputs: no other pin is worth an hour of compiling.
Workshop workshop_for(const SourcePin& pin, const BuildContext& context, LayerGraph& graph) {
  WheelPins wheels = pin.build_wheels;
  wheels.insert(context.lock.wheels.begin(), context.lock.wheels.end());
  const auto relevant = [&](const std::string& name) {
    return pin.build_wheels.contains(name) ||
           (pin.compiled && CudaCatalogue::get().binds_extensions(name));
  };
  return {context, wheels, pin.compiled, relevant, graph};
}

nlohmann::json call_backend(const std::string& action, const SourcePin& pin,
                            const Workshop& workshop, Stage& stage) {
  const SourceLocation location = SourceLocation::parse(pin.source);
  const std::string home = "tmp/cudaimg-backend";
  RootWriter(stage.root()).add_file(home + "/backend.py", embedded("stage/backend.py"));
  Stage::Command command{.title = "its build backend",
                         .arguments = {"/" + kVenv + "/bin/python", "/" + home + "/backend.py",
                                       action, location.subdirectory, "/" + home},
                         .env = {{"CUDAIMG_COMPILERS", pin.compiled ? "1" : ""}}};
  command.arguments.insert(command.arguments.end(), pin.build_requirements.begin(),
                           pin.build_requirements.end());
  // A directory comes without its history.
  if (location.kind == Kind::directory) command.env["SETUPTOOLS_SCM_PRETEND_VERSION"] = "0+local";
  workshop.run(stage, command);
  return nlohmann::json::parse(read_file(stage.root().locate(home + "/answer")));
}

PackageMetadata metadata_in(const nlohmann::json& answer) {
  PackageMetadata metadata{normalize_package_name(answer.at("name").get<std::string>()),
                           answer.at("version"), answer.at("dependencies"), answer.at("extras")};
  std::ranges::sort(metadata.dependencies);
  std::ranges::sort(metadata.extras);
  return metadata;
}

Blob build_wheel(const SourcePin& pin, const Workshop& workshop, Stage& stage, const Cache& cache) {
  const nlohmann::json answer = call_backend("build", pin, workshop, stage);
  const PackageMetadata built = metadata_in(answer);
  const bool editable = SourceLocation::parse(pin.source).kind == Kind::directory;
  if (built.dependencies != pin.metadata.dependencies ||
      (editable && built.version != pin.metadata.version)) {
    throw InvalidInput(
        fmt::format("the version or dependencies of `{}` are no longer those in the lock",
                    pin.source),
        fmt::format("run `cudaimg lock` with --upgrade-package {}", pin.metadata.name));
  }
  BlobWriter wheel(cache.blobs());
  File::open(stage.root().locate(answer.at("wheel").get<std::string>())).stream([&](Bytes bytes) {
    wheel.write(bytes);
  });
  return wheel.commit();
}

}  // namespace

SourceLocation location_of(const SourcePin& pin, const BuildContext& context) {
  Strings lines = context.spec.pip.overrides;
  for (const Located<std::string>& line : context.wheels.requirements().packages)
    lines.push_back(line.value);
  // A uv.lock holds no logins, and reading it takes uv.
  if (const auto& from = context.spec.pip.from; from && !from->value.ends_with("uv.lock")) {
    std::ranges::move(read_project_file(*from, context.spec.directory).lines,
                      std::back_inserter(lines));
  }
  for (const std::string& line : lines) {
    const auto requirement = SourceRequirement::parse(line);
    if (requirement && requirement->location.str() == pin.source) return requirement->location;
  }
  return SourceLocation::parse(pin.source);
}

Inspection inspect_source(const BuildContext& context, const SourcePin& pin, LayerGraph& graph) {
  const Workshop workshop = workshop_for(pin, context, graph);
  const nlohmann::json answer = call_backend(
      "inspect", pin, workshop, *workshop.open(files_of(pin, location_of(pin, context), context)));
  if (answer.contains("needs"))
    return {std::nullopt, answer.at("needs"), answer.at("compiled"), answer.at("has_kernels")};
  return {.metadata = metadata_in(answer), .has_kernels = answer.at("has_kernels")};
}

std::map<std::string, LayerGraph::Node> add_source_layers(const BuildContext& context,
                                                          Underlay& underlay, LayerGraph& graph) {
  std::map<std::string, LayerGraph::Node> nodes;
  for (const auto& item : context.lock.sources) {
    const SourcePin& pin = item.second;
    const SourceLocation location = location_of(pin, context);
    const Workshop workshop = workshop_for(pin, context, graph);
    const LayerGraph::Node wheel = workshop.add_work(
        item.first,
        {std::string(embedded("stage/backend.py")), location.subdirectory, pin.metadata.version},
        files_of(pin, location, context),
        [workshop, &pin, &context](Stage& stage) {
          return build_wheel(pin, workshop, stage, context.workspace.cache());
        },
        graph);
    underlay.add(
        nodes.emplace(item.first, add_built_wheel_layer(context, pin.metadata, wheel, graph))
            .first->second,
        {"/" + kVenv});
  }
  return nodes;
}

}  // namespace cudaimg
