#include <fmt/core.h>

#include "cli/usage.h"

namespace cudaimg {
namespace {

/// A branch of a `case` on the command's words so far, as in "cudaimg cache", and those below it.
std::string bash_branches(const Usage& usage, const std::string& path) {
  Strings flags;
  Strings words;
  std::string text = fmt::format("  '{}')\n    case $previous in\n", path);
  for (const Usage::Option& option : usage.options) {
    if (option.is_positional()) {
      words.insert(words.end(), option.choices.begin(), option.choices.end());
      continue;
    }
    flags.insert(flags.end(), option.names.begin(), option.names.end());
    if (option.takes_value()) {
      text += fmt::format("    {}) words='{}' ;;\n", join(option.names, "|"),
                          join(option.choices, " "));
    }
  }
  for (const Usage& command : usage.commands) words.push_back(command.name);
  text += fmt::format(
      "    *) if [[ $current == -* ]]; then words='{}'; else words='{}'; fi ;;\n    esac ;;\n",
      join(flags, " "), join(words, " "));
  for (const Usage& command : usage.commands)
    text += bash_branches(command, fmt::format("{} {}", path, command.name));
  return text;
}

Strings paths_below(const Usage& usage, const std::string& path) {
  Strings paths;
  for (const Usage& command : usage.commands) {
    const std::string own = fmt::format("{} {}", path, command.name);
    paths.push_back(shell_word(own));
    for (const std::string& deeper : paths_below(command, own)) paths.push_back(deeper);
  }
  return paths;
}

std::string zsh_text(std::string text) {
  for (const char* special : {"\\", "[", "]", ":"})
    text = replace_all(std::move(text), special, fmt::format("\\{}", special));
  return text;
}

std::string zsh_function(const Usage& usage, const std::string& name) {
  Strings specs;
  for (const Usage::Option& option : usage.options) {
    const std::string values =
        option.choices.empty() ? "_files" : fmt::format("({})", join(option.choices, " "));
    if (option.is_positional()) {
      specs.push_back(shell_word(fmt::format(":{}:{}", option.names[0], values)));
      continue;
    }
    for (const std::string& flag : option.names) {
      specs.push_back(shell_word(fmt::format("*{}[{}]{}", flag, zsh_text(option.description),
                                             option.takes_value() ? ":value:" + values : "")));
    }
  }
  Strings commands;
  std::string below;
  for (const Usage& command : usage.commands) {
    commands.push_back(shell_word(fmt::format("{}:{}", command.name, command.description)));
    below += zsh_function(command, fmt::format("{}_{}", name, command.name));
  }
  if (commands.empty())
    return fmt::format("{}() {{\n  _arguments \\\n    {}\n}}\n", name, join(specs, " \\\n    "));
  return below + fmt::format(R"({0}() {{
  local context state state_descr line commands=({2})
  local -A opt_args
  _arguments {1} ':command:->command' '*::argument:->argument'
  case $state in
  command) _describe command commands ;;
  argument) (( $+functions[{0}_$words[1]] )) && {0}_$words[1] ;;
  esac
}}
)",
                             name, join(specs, " "), join(commands, "\n    "));
}

std::string fish_lines(const Usage& usage, const std::string& start, bool is_program) {
  const auto offer = [&](const std::string& condition, const std::string& what,
                         const std::string& description) {
    return fmt::format("{}{} {} -d {}\n", start,
                       condition.empty() ? "" : " -n " + shell_word(condition), what,
                       shell_word(description));
  };
  const std::string here =
      is_program ? "__fish_use_subcommand" : "__fish_seen_subcommand_from " + usage.name;
  std::string text;
  for (const Usage::Option& option : usage.options) {
    Strings words;
    for (const std::string& flag : option.is_positional() ? Strings() : option.names)
      words.push_back(flag.starts_with("--") ? "-l " + flag.substr(2) : "-s " + flag.substr(1));
    if (option.takes_value() && !words.empty()) words.emplace_back("-r");
    if (!option.choices.empty()) words.push_back("-f -a " + shell_word(join(option.choices, " ")));
    if (!words.empty()) text += offer(here, join(words, " "), option.description);
  }
  for (const Usage& command : usage.commands) {
    text += offer(here, "-f -a " + command.name, command.description) +
            fish_lines(command, start, false);
  }
  return text;
}

}  // namespace

std::string bash_completions(const Usage& program) {
  return fmt::format(R"(_{0}() {{
  local current=$2 previous=$3 path={0} words word
  for word in "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"; do
    case "$path $word" in {1}) path="$path $word" ;; esac
  done
  case $path in
{2}  esac
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}}
complete -o default -F _{0} {0}
)",
                     program.name, join(paths_below(program, program.name), "|"),
                     bash_branches(program, program.name));
}

std::string zsh_completions(const Usage& program) {
  return fmt::format(R"(#compdef {0}
{1}if [[ $funcstack[1] == _{0} ]]; then _{0} "$@"; else compdef _{0} {0}; fi
)",
                     program.name, zsh_function(program, "_" + program.name));
}

std::string fish_completions(const Usage& program) {
  return fish_lines(program, "complete -c " + program.name, true);
}

}  // namespace cudaimg
