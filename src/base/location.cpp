#include "base/location.h"

#include <fmt/core.h>

namespace cudaimg {
namespace {

std::string point_at(const Location& where, const std::string& message) {
  std::string indent;
  for (const char c : where.text.substr(0, static_cast<size_t>(where.column - 1))) {
    const bool continues_a_character = (static_cast<unsigned char>(c) & 0xc0U) == 0x80;
    if (!continues_a_character) indent += c == '\t' ? '\t' : ' ';
  }
  return fmt::format("{}:{}:{}: {}\n{:>5} | {}\n      | {}^", where.file, where.line,
                     indent.size() + 1, message, where.line, where.text, indent);
}

}  // namespace

LocatedError::LocatedError(const Location& place, const std::string& message, std::string advice)
    : InvalidInput(point_at(place, message), std::move(advice)), HasLocation{place} {
  // What text copied from a web page brings along.
  if (where.text.find("\xc2\xa0") != std::string::npos) {
    hint = "this line holds a no-break space: type an ordinary one";
  }
  if (where.text.find("\xe2\x80\x8b") != std::string::npos)
    hint = "this line holds a zero-width space: type it again";
  if (where.text.starts_with("```")) hint = "remove the Markdown fence";
}

}  // namespace cudaimg
