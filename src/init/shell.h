#pragma once

#include "base/process.h"

namespace cudaimg {

enum class Splitting {
  none,   ///< The text is one word.
  words,  ///< At the spaces that were typed, as a Dockerfile does.
  shell,  ///< Also at the spaces in variables, and operators have their meaning.
};

struct Words {
  Strings words;
  /// The variables that have no value, and count as empty.
  Strings unknown;
  /// Whether it takes a shell to tell the meaning: there is a pipe, a redirection or the like.
  bool dynamic = false;
};

/// Removes quotes and expands variables. A `$(command)` stays in its word.
Words read_words(std::string_view text, const Environment& variables, Splitting splitting);

/// Whether `text` holds $name or ${name...}.
bool refers_to(std::string_view text, const std::string& name);

/// The words that are neither options nor the values of `valued` options.
Strings operands(const Strings& words, const std::string& valued);

/// The words, quoted for a shell.
std::string shell_line(const Strings& words);

struct ShellCommand {
  std::string text;
  std::string separator;  ///< What joins it to the next.
};

/// Cuts a script at `&&`, `;` and line ends. Pipelines, conditions and loops stay whole, and so
/// does a script with a here-document.
std::vector<ShellCommand> split_commands(std::string_view script);

}  // namespace cudaimg
