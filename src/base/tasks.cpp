#include "base/tasks.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <thread>
#include <vector>

#include "base/activity.h"
#include "base/error.h"

namespace cudaimg {
namespace {

std::atomic<bool> cancelled = false;

}  // namespace

void cancel_work() {
  cancelled = true;
}

bool work_cancelled() {
  return cancelled;
}

void throw_if_cancelled() {
  if (cancelled) throw Error("interrupted");
}

Slots::Held::Held(Slots& slots, uint64_t priority) : slots_(slots) {
  std::unique_lock lock(slots.mutex_);
  const auto place = slots.waiting_.insert(priority);
  slots.changed_.wait(lock,
                      [&] { return slots.free_ > 0 && priority == *slots.waiting_.rbegin(); });
  slots.waiting_.erase(place);
  if (--slots.free_ > 0) slots.changed_.notify_all();
}

Slots::Held::~Held() {
  const std::lock_guard lock(slots_.mutex_);
  ++slots_.free_;
  slots_.changed_.notify_all();
}

void parallel_for(size_t count, size_t threads, const std::function<void(size_t)>& work) {
  std::atomic<size_t> next = 0;
  std::once_flag failed;
  std::exception_ptr failure;
  const auto worker = [&, row = ActivityGroup::current()] {
    const ActivityGroup group(row);
    try {
      for (size_t index = next++; index < count; index = next++) work(index);
    } catch (...) {
      next = count;
      std::call_once(failed, [&] { failure = std::current_exception(); });
    }
  };
  {
    std::vector<std::jthread> others;
    for (size_t i = 1; i < std::min(threads, count); ++i) others.emplace_back(worker);
    worker();
  }
  if (failure) std::rethrow_exception(failure);
}

size_t available_processors() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return 1;
  return static_cast<size_t>(CPU_COUNT(&allowed));
}

}  // namespace cudaimg
