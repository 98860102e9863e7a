#include "base/activity.h"

#include <fmt/core.h>

#include <algorithm>
#include <condition_variable>
#include <csignal>
#include <map>
#include <mutex>
#include <utility>

#include "base/activity_line.h"
#include "base/console.h"

namespace cudaimg {

using Clock = std::chrono::steady_clock;

struct ActivityRow {
  /// The activities of one verb that have ended, and when the first one began.
  struct Past {
    Clock::time_point start = Clock::now();
    uint64_t done = 0;
  };

  std::string name;
  Clock::time_point start = Clock::now();
  std::map<std::string_view, Past> past = {};
  std::string quoted = {};
};

namespace {

thread_local ActivityGroup::Row current_row;

/// Guards `running` and what the rows hold.
std::mutex mutex;
/// Newest first.
std::vector<const Activity*> running;

/// Its width on the screen is then its size.
std::string ascii(std::string_view text) {
  std::string line;
  for (const char c : text) {
    const bool continues_a_character = (static_cast<unsigned char>(c) & 0xc0U) == 0x80;
    if (!continues_a_character) line += c >= ' ' && c <= '~' ? c : '?';
  }
  return line;
}

ActivityGroup::Row new_row(std::string_view name) {
  return std::make_shared<ActivityRow>(ActivityRow{ascii(name)});
}

}  // namespace

ActivityGroup::ActivityGroup(std::string_view name) : ActivityGroup(new_row(name)) {}

ActivityGroup::ActivityGroup(Row row) : outer_(std::exchange(current_row, std::move(row))) {}

ActivityGroup::~ActivityGroup() {
  current_row = std::move(outer_);
}

ActivityGroup::Row ActivityGroup::current() {
  return current_row;
}

std::string activity_name() {
  return current_row ? current_row->name : "";
}

Activity::Activity(std::string_view verb, std::string_view name, Unit unit)
    : verb_(verb), unit_(unit) {
  if (!shows_rows()) return;
  row_ = current_row ? current_row : new_row(name);
  const std::lock_guard lock(mutex);
  row_->past.try_emplace(verb_);
  running.insert(running.begin(), this);
}

Activity::~Activity() {
  if (!row_) return;
  const std::lock_guard lock(mutex);
  row_->past[verb_].done += done_;
  row_->quoted.clear();
  std::erase(running, this);
  // What comes next may be a result on stdout, or the user's own program.
  if (running.empty()) show_rows({});
}

void Activity::quote(std::string_view line) {
  if (!row_) return;
  const std::lock_guard lock(mutex);
  row_->quoted = ascii(line);
}

LiveDisplay::LiveDisplay() {
  if (!shows_rows()) return;
  thread_ = std::jthread([](const std::stop_token& stop) {
    // Signals must interrupt the threads that wait for something.
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    std::condition_variable_any never;
    std::unique_lock lock(mutex);
    while (!never.wait_for(lock, stop, std::chrono::milliseconds(100),
                           [&] { return stop.stop_requested(); }))
      draw();
  });
}

void LiveDisplay::draw() {
  const Clock::time_point now = Clock::now();
  std::map<std::pair<Clock::time_point, const ActivityRow*>, ActivityLine> lines;
  for (const Activity* each : running) {
    const Activity& activity = *each;
    const ActivityRow& row = *activity.row_;
    if (now - row.start < std::chrono::milliseconds(150)) continue;  // It would only flicker.
    const ActivityRow::Past& past = row.past.at(activity.verb_);
    const ActivityLine first{activity.verb_,
                             row.name,
                             activity.unit_,
                             past.done,
                             activity.total_ > 0 ? past.done : 0,
                             std::chrono::duration<double>(now - past.start).count(),
                             row.quoted};
    ActivityLine& line = lines.try_emplace({row.start, &row}, first).first->second;
    if (line.verb != activity.verb_) continue;
    line.done += activity.done_;
    line.total += activity.total_;
  }
  const WindowSize window = window_size();
  const size_t most = std::max<size_t>(window.lines / 2, 1);
  Strings rows;
  for (const auto& [order, line] : lines) {
    if (rows.size() + 1 == most && lines.size() > most) {
      rows.push_back(fmt::format("{:12}and {} more", "", lines.size() - rows.size())
                         .substr(0, window.columns - 1));
      break;
    }
    rows.push_back(line.format(window.columns - 1));
  }
  show_rows(rows);
}

}  // namespace cudaimg
