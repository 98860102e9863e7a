#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <thread>

#include "base/text.h"

namespace cudaimg {

struct ActivityRow;

/// While it lives, this thread's activities share one row with this name, such as a layer's.
class ActivityGroup {
 public:
  using Row = std::shared_ptr<ActivityRow>;

  explicit ActivityGroup(std::string_view name);
  /// Joins the group that was `current` on another thread.
  explicit ActivityGroup(Row row);
  ActivityGroup(const ActivityGroup&) = delete;
  ActivityGroup& operator=(const ActivityGroup&) = delete;
  ~ActivityGroup();

  /// Null outside any group.
  static Row current();

 private:
  Row outer_;
};

/// Work that a terminal shows for as long as this lives. A row shows its latest activity, and
/// adds up those with the same verb.
class Activity {
 public:
  enum class Unit { bytes, layers };

  /// `verb` is a literal. `name` is the row's, outside a group.
  Activity(std::string_view verb, std::string_view name, Unit unit = Unit::bytes);
  Activity(const Activity&) = delete;
  Activity& operator=(const Activity&) = delete;
  ~Activity();

  void expect(uint64_t total) { total_.store(total, std::memory_order_relaxed); }
  void advance(uint64_t amount) { done_.fetch_add(amount, std::memory_order_relaxed); }
  void reach(uint64_t done) { done_.store(done, std::memory_order_relaxed); }
  /// Shows the last line that a program has printed.
  void quote(std::string_view line);

 private:
  friend class LiveDisplay;

  std::string_view verb_;
  Unit unit_;
  ActivityGroup::Row row_;
  std::atomic<uint64_t> done_ = 0;
  std::atomic<uint64_t> total_ = 0;
};

/// The name of this thread's group, as one line; empty outside any.
std::string activity_name();

/// Draws the activities on the terminal, if there is one, for as long as it lives.
class LiveDisplay {
 public:
  LiveDisplay();

 private:
  static void draw();

  std::jthread thread_;
};

}  // namespace cudaimg
