#pragma once

#include <fmt/core.h>

#include <chrono>

namespace cudaimg {

/// One line of progress on stderr, such as "      Built numpy". With -q, only a "Note" is shown.
void progress(std::string_view verb, std::string_view detail);
/// One that only -v shows.
void verbose_progress(std::string_view verb, std::string_view detail);

class Stopwatch {
 public:
  /// "1.25 s"
  std::string elapsed() const {
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start_;
    return fmt::format("{:.2f} s", time.count());
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace cudaimg
