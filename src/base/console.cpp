#include "base/console.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <mutex>

namespace cudaimg {
namespace {

Verbosity chosen_verbosity = Verbosity::normal;

std::mutex mutex;
/// What draws the rows. It leaves the cursor at their start, so that they can be erased however
/// the window has been resized since.
std::string drawn;
int hidden = 0;

bool is_terminal() {
  static const bool answer = isatty(STDERR_FILENO) != 0 && environment("TERM") != "dumb";
  return answer;
}

void redraw(std::string_view above, std::string rows) {
  const std::string text = fmt::format("{}{}{}", drawn.empty() ? "" : "\r\x1b[J", above, rows);
  std::fwrite(text.data(), 1, text.size(), stderr);
  drawn = std::move(rows);
}

}  // namespace

void set_verbosity(Verbosity level) {
  chosen_verbosity = level;
}

Verbosity verbosity() {
  return chosen_verbosity;
}

std::string coloured(Colour colour, std::string_view text) {
  static const bool wanted = is_terminal() && environment("NO_COLOR").empty();
  if (!wanted) return std::string(text);
  return fmt::format("\x1b[{}{}m{}\x1b[0m", colour == Colour::dim ? "" : "1;",
                     static_cast<int>(colour), text);
}

std::string printable(std::string_view text) {
  std::string shown(text);
  std::ranges::replace_if(
      shown, [](unsigned char c) { return std::iscntrl(c) != 0; }, '?');
  return shown;
}

void print_lines(std::string_view lines) {
  const std::lock_guard lock(mutex);
  redraw(lines, drawn);
}

void print_diagnostic(std::string_view lines) {
  std::string text = "\n" + printable(lines);
  for (size_t at = 0; at < lines.size(); ++at) {
    if (lines[at] == '\n' || lines[at] == '\t') text[at + 1] = lines[at];
  }
  for (const auto& [word, colour] :
       {std::pair("error:", Colour::red), {"warning:", Colour::yellow}, {"  hint:", Colour::cyan}})
    text = replace_all(std::move(text), std::string("\n") + word, "\n" + coloured(colour, word));
  print_lines(std::string_view(text).substr(1));
}

bool shows_rows() {
  return is_terminal() && chosen_verbosity != Verbosity::quiet;
}

WindowSize window_size() {
  winsize size{};
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_col == 0) return {80, 24};
  return {size.ws_col, size.ws_row};
}

void show_rows(const Strings& rows) {
  const std::lock_guard lock(mutex);
  const pid_t foreground = tcgetpgrp(STDERR_FILENO);
  if (foreground > 0 && foreground != getpgrp()) {
    drawn.clear();  // The screen is the shell's now.
  } else if (rows.empty() || hidden > 0) {
    redraw({}, {});
  } else {
    redraw({}, fmt::format("{}\n\x1b[{}A", join(rows, "\n"), rows.size()));
  }
}

RowsHidden::RowsHidden() {
  const std::lock_guard lock(mutex);
  ++hidden;
  redraw({}, {});
}

RowsHidden::~RowsHidden() {
  const std::lock_guard lock(mutex);
  --hidden;
}

}  // namespace cudaimg
