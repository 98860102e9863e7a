#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <set>

namespace cudaimg {

/// Asks all running work to stop. Safe in a signal handler.
void cancel_work();
bool work_cancelled();
void throw_if_cancelled();

/// Limits how many threads use a resource at once. The highest priority goes first.
class Slots {
 public:
  explicit Slots(size_t count) : count_(count), free_(count) {}

  /// The priority of work that other work waits for.
  static constexpr uint64_t kUrgent = UINT64_MAX;

  size_t count() const { return count_; }

  /// Runs `work` once a slot is free. `work` must not wait for other holders of these slots.
  template <typename Work>
  decltype(auto) run(uint64_t priority, Work&& work) {
    const Held held(*this, priority);
    throw_if_cancelled();
    return std::forward<Work>(work)();
  }

 private:
  class Held {
   public:
    Held(Slots& slots, uint64_t priority);
    Held(const Held&) = delete;
    Held& operator=(const Held&) = delete;
    ~Held();

   private:
    Slots& slots_;
  };

  size_t count_;
  size_t free_;
  std::multiset<uint64_t> waiting_;
  std::mutex mutex_;
  std::condition_variable changed_;
};

/// Calls `work(0)` to `work(count - 1)` on up to `threads` threads. After a failure no more calls
/// start, and the first error is rethrown.
void parallel_for(size_t count, size_t threads, const std::function<void(size_t)>& work);

/// The number of processors that this process may use.
size_t available_processors();

}  // namespace cudaimg
