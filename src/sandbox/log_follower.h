#pragma once

#include "base/activity.h"
#include "base/file.h"
#include "sandbox/secrets.h"

namespace cudaimg {

/// Collects a command's output, and shows it while it is written: all of it with -v, and otherwise
/// the last line, in the command's row on a terminal.
class LogFollower {
 public:
  /// `secrets` must outlive this.
  explicit LogFollower(const Secrets& secrets);

  /// For the command to write to. It is a pipe, because `> /dev/stderr` would overwrite part of a
  /// file, and what was left of a secret would not be recognised.
  int fd() const { return writing_.fd(); }
  /// Call once the command has ended. Returns all that it wrote, unmasked.
  std::string finish();

 private:
  void follow(const std::stop_token& stop);
  /// Shows the lines that are complete, or with `ended` all that is left.
  void show(bool ended);

  const Secrets& secrets_;
  File reading_;
  File writing_;
  std::string log_;
  Activity activity_{"Running", "a command"};
  std::string name_ = activity_name();
  size_t shown_ = 0;
  std::jthread thread_;
};

}  // namespace cudaimg
