#pragma once

#include "base/activity.h"
#include "base/file.h"
#include "sandbox/secrets.h"

namespace cudaimg {

/// Shows a command's output while it is written: all of it with -v, and otherwise the last line, in
/// the command's row on a terminal.
class LogFollower {
 public:
  /// `log` and `secrets` must outlive this.
  LogFollower(const File& log, const Secrets& secrets);

 private:
  /// Takes the lines that are complete, or with `ended` all that is left.
  void read_on(bool ended);

  const File& log_;
  const Secrets& secrets_;
  Activity activity_{"Running", "a command"};
  std::string name_ = activity_name();
  uint64_t offset_ = 0;
  std::jthread thread_;
};

}  // namespace cudaimg
