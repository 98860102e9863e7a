#include <fmt/core.h>

#include "base/embedded.h"
#include "cli/usage.h"

namespace cudaimg {
namespace {

std::string roff(const std::string& text) {
  return "\\&" + replace_all(replace_all(text, "\\", "\\e"), "-", "\\-");
}

std::string command_sections(const Usage& usage, const std::string& path) {
  std::string arguments;
  std::string options;
  for (const Usage::Option& option : usage.options) {
    if (option.names.back() == "--help") continue;
    if (option.is_positional()) arguments.append(" ").append(option.names[0]);
    options += fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}\n", roff(join(option.names, ", ")),
                           roff(option.value), roff(option.description));
  }
  std::string text =
      fmt::format(".SS {}\n{}\n{}", roff(path + arguments), roff(usage.description), options);
  for (const Usage& command : usage.commands)
    text += command_sections(command, fmt::format("{} {}", path, command.name));
  return text;
}

}  // namespace

std::string man_page(const Usage& program) {
  std::string commands;
  for (const Usage& command : program.commands)
    commands += command_sections(command, fmt::format("{} {}", program.name, command.name));
  const std::string page =
      replace_all(std::string(embedded("help/cudaimg.1.in")), "@VERSION@", CUDAIMG_VERSION);
  return replace_all(page, "@COMMANDS@\n", commands);
}

}  // namespace cudaimg
