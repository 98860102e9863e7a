#include "sandbox/log_follower.h"

#include <fmt/core.h>

#include <condition_variable>
#include <mutex>

#include "base/console.h"

namespace cudaimg {

LogFollower::LogFollower(const File& log, const Secrets& secrets) : log_(log), secrets_(secrets) {
  if (!shows_rows() && verbosity() != Verbosity::verbose) return;
  thread_ = std::jthread([this](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any never;
    try {
      for (bool ended = false; !ended; read_on(ended)) {
        ended = never.wait_for(lock, stop, std::chrono::milliseconds(100),
                               [&] { return stop.stop_requested(); });
      }
    } catch (const Error&) {
      // The command has cut its own output short, as `> /dev/stdout` does.
    }
  });
}

void LogFollower::read_on(bool ended) {
  const uint64_t size = log_.size();
  if (size < offset_) offset_ = 0;
  std::string text = log_.read_at(offset_, size - offset_);
  // A secret is only recognised whole.
  if (!ended) text.resize(text.find_last_of("\r\n") + 1);
  offset_ += text.size();
  const Strings lines =
      split(replace_all(without_credentials(secrets_.masked(text)), "\t", "    "), "\r\n");
  if (lines.empty()) return;
  if (verbosity() != Verbosity::verbose) return activity_.quote(trim(lines.back()));
  const std::string margin = coloured(Colour::dim, fmt::format("{:>11.24} |", name_));
  std::string shown;
  for (const std::string& line : lines) shown += fmt::format("{} {}\n", margin, printable(line));
  print_lines(shown);
}

}  // namespace cudaimg
