#pragma once

#include "base/activity.h"

namespace cudaimg {

/// What one row says at one moment. Its texts are ASCII.
struct ActivityLine {
  std::string_view verb;
  std::string name;
  Activity::Unit unit = Activity::Unit::bytes;
  uint64_t done = 0;
  uint64_t total = 0;  ///< 0 if unknown.
  double seconds = 0;
  std::string quoted = {};

  /// At most `width` characters, besides colours. The least useful columns give way first.
  std::string format(size_t width) const;
};

}  // namespace cudaimg
