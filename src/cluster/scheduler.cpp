#include "cluster/scheduler.h"

#include <poll.h>

#include <algorithm>

#include "base/progress.h"
#include "base/tasks.h"

namespace cudaimg {
namespace {

/// A job on the cluster, for as long as this exists.
class Submitted {
 public:
  Submitted(Scheduler& scheduler, const Job& job)
      : scheduler_(scheduler), id_(with_context(fmt::format("cannot submit `{}`", job.name), [&] {
          return scheduler.submit(job);
        })) {
    progress("Submitted", fmt::format("{} as {}", job.name, id_));
  }
  Submitted(const Submitted&) = delete;
  Submitted& operator=(const Submitted&) = delete;
  ~Submitted() {
    try {
      scheduler_.remove(id_);
    } catch (const std::exception& error) {
      if (!work_cancelled()) progress("Note", fmt::format("{} may be left: {}", id_, error.what()));
    }
  }

  const JobState& state() const { return state_; }

  /// A busy cluster fails to answer now and then, so only a run of failures throws.
  void refresh() {
    if (state_.ended) return;
    const std::string before = state_.reason;
    try {
      state_ = scheduler_.poll(id_);
      failures_ = 0;
    } catch (const Error&) {
      if (++failures_ == 12 || work_cancelled()) throw;
    }
    if (!state_.ended && state_.reason != before)
      progress("Waiting", fmt::format("for {}: {}", id_, state_.reason));
  }

 private:
  Scheduler& scheduler_;
  std::string id_;
  JobState state_;
  int failures_ = 0;
};

}  // namespace

std::vector<JobState> run_jobs(Scheduler& scheduler, const std::vector<Job>& jobs,
                               std::chrono::seconds time_limit) {
  const auto deadline = std::chrono::steady_clock::now() + time_limit;
  std::vector<std::unique_ptr<Submitted>> submitted;
  submitted.reserve(jobs.size());
  for (const Job& job : jobs) submitted.push_back(std::make_unique<Submitted>(scheduler, job));

  const auto has_ended = [](const auto& job) { return job->state().ended; };
  for (int pause = 250; !std::ranges::all_of(submitted, has_ended); pause += pause / 4) {
    const auto left =
        std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now());
    if (left.count() <= 0) break;
    pause = static_cast<int>(std::min<int64_t>({pause, 10'000, left.count()}));
    poll(nullptr, 0, pause);  // Unlike a sleep, it ends at a signal.
    throw_if_cancelled();
    for (const auto& job : submitted) job->refresh();
  }

  std::vector<JobState> states;
  for (const auto& job : submitted) {
    JobState& state = states.emplace_back(job->state());
    if (!state.ended)
      state.reason = fmt::format("gave up after {} s: {}", time_limit.count(), state.reason);
  }
  return states;
}

}  // namespace cudaimg
