#pragma once

#include <fmt/core.h>

#include <chrono>
#include <cstdio>

namespace cudaimg {

/// One line of progress on stderr, such as "      Built numpy".
inline void progress(std::string_view verb, std::string_view detail) {
  std::fputs(fmt::format("{:>11} {}\n", verb, detail).c_str(), stderr);
}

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
