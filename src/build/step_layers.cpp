#include "build/step_layers.h"

#include <fmt/core.h>

#include "base/progress.h"
#include "build/run_config.h"

namespace cudaimg {

Stage::Command command_for(const Step& step, const BuildContext& context) {
  const Location& where = step.command.where;
  return {.title = fmt::format("the step at {}:{}{}", where.file, where.line,
                               step.network ? "" : ", which has no network,"),
          .arguments = {"/bin/sh", "-ec", step.command.value},
          .network = step.network,
          .secrets = Secrets(step.secrets, context.options.secrets),
          .where = where};
}

std::string step_identity(const Step& step) {
  return fmt::format("{} {}\n{}", step.network, join(step.secrets, " "), step.command.value);
}

void add_step_layers(const BuildContext& context, Underlay& underlay, LayerGraph& graph) {
  const RunConfig config = make_run_config(context);
  for (const Step& step : context.spec.run) {
    Strings inputs = underlay.keys();
    inputs.insert(inputs.end(), {step_identity(step), config.workdir,
                                 Digest::of_list(to_assignments(config.env)).str()});
    const auto make = [below = underlay, config, &step, &context] {
      Stage::Command command = command_for(step, context);
      command.env = config.env;
      if (!config.workdir.empty()) command.workdir = config.workdir;
      Workspace& workspace = context.workspace;
      Stage stage(below.layers(), workspace);
      const ChangeCapture changes = stage.watch();
      // Every variant of a matrix may have a step that is ready.
      workspace.processors().run(Slots::kUrgent, [&] {
        progress("Running", layer_name("step", step.command.value));
        stage.run(command);
      });
      LayerWriter layer(workspace.cache().blobs(), context.options.compression,
                        workspace.processors().count());
      changes.write_changes(layer, [&](const Entry& entry, const Content& content) {
        return command.secrets.guarded(entry, content);
      });
      return BuiltLayer{layer.finish()};
    };
    underlay.add(graph.add(layer_name("run", step.command.value), inputs, make), {"/"});
  }
}

}  // namespace cudaimg
