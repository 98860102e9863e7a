#include <fmt/core.h>

#include "base/progress.h"
#include "cli/commands.h"
#include "cli/diagnostics.h"
#include "cli/image_argument.h"
#include "run/container.h"
#include "transport/transport.h"

namespace cudaimg {
namespace {

Bind parse_volume(const std::string& text) {
  const Strings parts = match(text, "(.+?):(/.*?)(?::(ro|rw))?");
  if (parts.empty()) {
    throw InvalidInput(fmt::format("`{}` is not a volume", text),
                       "write HOST:PATH or HOST:PATH:ro, with an absolute PATH");
  }
  if (!fs::exists(parts[1])) throw InvalidInput(fmt::format("`{}` does not exist", parts[1]));
  return {parts[1], parts[2], parts[3] != "ro"};
}

RunOptions run_options(const Arguments& arguments, const RunConfig& config) {
  RunOptions options{.command = arguments.command, .workdir = arguments.workdir};
  if (options.command.empty() || options.command[0].starts_with('-')) {
    if (options.command.empty()) options.command = config.cmd;
    options.command.insert(options.command.begin(), config.entrypoint.begin(),
                           config.entrypoint.end());
  }
  if (options.command.empty()) throw InvalidInput("the image has no command", "give one after --");
  if (!options.workdir.empty() && !options.workdir.starts_with('/')) {
    throw InvalidInput(fmt::format("`{}` is not an absolute path", options.workdir));
  }
  for (const std::string& volume : arguments.volumes)
    options.volumes.push_back(parse_volume(volume));
  for (const std::string& variable : arguments.variables) {
    const auto [name, value] = cut(variable, '=');
    if (name != variable) {
      options.env[std::string(name)] = value;
    } else if (const char* own = std::getenv(variable.c_str())) {
      options.env[variable] = own;
    }
  }
  return options;
}

}  // namespace

int run_command_in_image(const Arguments& arguments, Workspace& workspace) {
  const Image image =
      read_image(parse_image_argument(arguments.image), workspace, arguments.platform).image;
  const RunOptions options = run_options(arguments, image.run);
  try {
    const auto driver = HostDriver::find();
    const int status = Container(image, driver, workspace).run(options);
    // CUDA's own message for this says that the driver is too old.
    if (status != 0 && !driver && image.run.env.contains("CUDA_VERSION"))
      progress("Note", "this host has no NVIDIA driver, so the image ran without libcuda");
    return status;
  } catch (const CommandNotStarted& error) {
    report_error(error);
    return 127;  // As a shell does.
  }
}

}  // namespace cudaimg
