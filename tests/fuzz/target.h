#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "base/file.h"

namespace cudaimg {

/// Each target defines this. It may refuse `input` with an Error, and in no other way.
void fuzz(Bytes input);

inline void require(bool holds, std::string_view promise) {
  if (holds) return;
  fmt::print(stderr, "broken promise: {}\n", promise);
  std::abort();
}

/// Valid while `file` is open.
inline fs::path path_of(const File& file) {
  return fmt::format("/proc/self/fd/{}", file.fd());
}

/// Writes `input` in pieces whose size follows from its length.
template <typename Scanner>
void write_in_pieces(Scanner& scanner, Bytes input) {
  const size_t piece = 1 + input.size() % 97;
  for (size_t at = 0; at < input.size(); at += piece) scanner.write(input.substr(at, piece));
}

}  // namespace cudaimg

// NOLINTNEXTLINE(misc-definitions-in-headers): each program includes this once.
extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  try {
    cudaimg::fuzz({data, size});
  } catch (const cudaimg::Error&) {
    // Refused.
  }
  return 0;
}
