#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/diagnostics.h"
#include "cli/output.h"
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
  if (options.command.empty()) {
    options.command = config.entrypoint;
    options.command.insert(options.command.end(), config.cmd.begin(), config.cmd.end());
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
      read_image(parse_reference(arguments.image), workspace, arguments.platform).image;
  const RunOptions options = run_options(arguments, image.run);
  try {
    return Container(image, HostDriver::find(), workspace).run(options);
  } catch (const CommandNotStarted& error) {
    report_error(error);
    return 127;  // As a shell does.
  }
}

}  // namespace cudaimg
