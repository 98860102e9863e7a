#pragma once

#include <string>

#include "base/error.h"

namespace cudaimg {

/// A place in a file that the user wrote.
struct Location {
  std::string file;
  int line = 1;
  int column = 1;    ///< In bytes, from 1.
  std::string text;  ///< The whole line.
};

/// A value that remembers where it was typed, so that a later stage can point at it.
template <typename T>
struct Located {
  T value;
  Location where;
};

/// What an error can be besides, so that CI can mark the line.
struct HasLocation {
  Location where;
};

/// Work that failed, and the place that asked for it.
struct PlacedError : Error, HasLocation {
  PlacedError(const Error& error, const Location& place) : Error(error), HasLocation{place} {}
};

/// Reads "file:line:column: message", followed by the line with a caret.
struct LocatedError : InvalidInput, HasLocation {
  LocatedError(const Location& place, const std::string& message, std::string advice = {});
};

}  // namespace cudaimg
