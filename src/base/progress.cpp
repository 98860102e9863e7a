#include "base/progress.h"

#include "base/console.h"

namespace cudaimg {

void progress(std::string_view verb, std::string_view detail) {
  const bool is_note = verb == "Note";
  if (verbosity() == Verbosity::quiet && !is_note) return;
  print_lines(fmt::format(
      "{} {}\n", coloured(is_note ? Colour::yellow : Colour::green, fmt::format("{:>11}", verb)),
      printable(detail)));
}

void verbose_progress(std::string_view verb, std::string_view detail) {
  if (verbosity() == Verbosity::verbose) progress(verb, detail);
}

}  // namespace cudaimg
