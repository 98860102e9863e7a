#pragma once

#include "base/text.h"

namespace cudaimg {

// Everything here concerns stderr, and threads can share it.

enum class Verbosity { quiet, normal, verbose };
void set_verbosity(Verbosity level);
Verbosity verbosity();

/// The values are ANSI codes.
enum class Colour { dim = 2, red = 31, green = 32, yellow = 33, cyan = 36 };
/// `text` as it is, unless stderr is a terminal and NO_COLOR is unset.
std::string coloured(Colour colour, std::string_view text);

/// `text` with `?` for each control character, so that it cannot drive a terminal.
std::string printable(std::string_view text);

/// Writes whole lines, above any live rows.
void print_lines(std::string_view lines);
/// The same, with colour for the `error:`, `warning:` or `hint:` that starts a line.
void print_diagnostic(std::string_view lines);

struct WindowSize {
  size_t columns;
  size_t lines;
};
/// Whether stderr is a terminal that can redraw rows, and they are wanted.
bool shows_rows();
WindowSize window_size();
/// Replaces the live rows. They must fit the window.
void show_rows(const Strings& rows);

/// Keeps the rows away while another program may ask the user a question.
class RowsHidden {
 public:
  RowsHidden();
  RowsHidden(const RowsHidden&) = delete;
  RowsHidden& operator=(const RowsHidden&) = delete;
  ~RowsHidden();
};

}  // namespace cudaimg
