#include "sandbox/log_follower.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include <array>

#include "base/console.h"

namespace cudaimg {

LogFollower::LogFollower(const Secrets& secrets) : secrets_(secrets) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw_errno("create", "a pipe");
  reading_ = File(ends[0], "a pipe");
  writing_ = File(ends[1], "a pipe");
  thread_ = std::jthread([this](const std::stop_token& stop) { follow(stop); });
}

std::string LogFollower::finish() {
  thread_.request_stop();
  writing_ = {};
  thread_.join();
  return std::move(log_);
}

void LogFollower::follow(const std::stop_token& stop) {
  std::array<char, 64 << 10> buffer{};
  // Another sandbox that is just starting may hold the pipe open, so its end is not waited for.
  for (;;) {
    const bool ended = stop.stop_requested();
    pollfd event{reading_.fd(), POLLIN, 0};
    if (TEMP_FAILURE_RETRY(poll(&event, 1, ended ? 0 : 100)) <= 0) {
      if (ended) break;
      continue;
    }
    const ssize_t count = TEMP_FAILURE_RETRY(read(reading_.fd(), buffer.data(), buffer.size()));
    if (count <= 0) break;
    const Bytes bytes(buffer.data(), static_cast<size_t>(count));
    log_ += bytes;
    if (bytes.find_first_of("\r\n") != Bytes::npos) show(false);
  }
  show(true);
}

void LogFollower::show(bool ended) {
  if (!shows_rows() && verbosity() != Verbosity::verbose) return;
  Bytes text = Bytes(log_).substr(shown_);
  // A secret is only recognised whole.
  if (!ended) text = text.substr(0, text.find_last_of("\r\n") + 1);
  shown_ += text.size();
  const Strings lines = split(
      replace_all(without_credentials(secrets_.masked(std::string(text))), "\t", "    "), "\r\n");
  if (lines.empty()) return;
  if (verbosity() != Verbosity::verbose) return activity_.quote(trim(lines.back()));
  const std::string margin = coloured(Colour::dim, fmt::format("{:>11.24} |", name_));
  std::string shown;
  for (const std::string& line : lines) shown += fmt::format("{} {}\n", margin, printable(line));
  print_lines(shown);
}

}  // namespace cudaimg
