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
      : scheduler_(scheduler),
        job_(job),
        states_(job.runs()),
        id_(with_context(fmt::format("cannot submit `{}`", job.name),
                         [&] { return scheduler.submit(job); })) {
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

  const std::vector<JobState>& states() const { return states_; }
  bool has_ended() const { return std::ranges::all_of(states_, &JobState::ended); }

  /// A busy cluster fails to answer now and then, so only a run of failures throws.
  void refresh() {
    if (has_ended()) return;
    const std::string before = reason();
    try {
      const std::vector<JobState> polled = scheduler_.poll(id_, job_);
      // The cluster may forget a task that has ended while others still run.
      for (size_t i = 0; i < states_.size(); ++i) {
        if (!states_[i].ended) states_[i] = polled.at(i);
      }
      failures_ = 0;
    } catch (const Error&) {
      if (++failures_ == 12 || work_cancelled()) throw;
    }
    if (!has_ended() && reason() != before)
      progress("Waiting", fmt::format("for {}: {}", id_, reason()));
  }

 private:
  /// Of the first task that has not ended.
  std::string reason() const {
    const std::string& words = std::ranges::find(states_, false, &JobState::ended)->reason;
    if (job_.tasks == 0) return words;
    return fmt::format("{} of {} have ended; {}",
                       std::ranges::count(states_, true, &JobState::ended), job_.tasks, words);
  }

  Scheduler& scheduler_;
  const Job& job_;
  std::vector<JobState> states_;
  std::string id_;
  int failures_ = 0;
};

}  // namespace

std::unique_ptr<Scheduler> make_scheduler(Cluster cluster, const ClusterOptions& options) {
  if (cluster == Cluster::kubernetes) return kubernetes_scheduler(options);
  if (!options.patch.empty()) throw InvalidInput("--job-patch is only for Kubernetes");
  return cluster == Cluster::slurm ? slurm_scheduler(options) : nullptr;
}

std::vector<JobState> run_jobs(Scheduler& scheduler, const std::vector<Job>& jobs,
                               std::chrono::seconds time_limit) {
  const auto deadline = std::chrono::steady_clock::now() + time_limit;
  std::vector<std::unique_ptr<Submitted>> submitted;
  submitted.reserve(jobs.size());
  for (const Job& job : jobs) submitted.push_back(std::make_unique<Submitted>(scheduler, job));

  const auto has_ended = [](const auto& job) { return job->has_ended(); };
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
  for (const auto& job : submitted)
    states.insert(states.end(), job->states().begin(), job->states().end());
  for (JobState& state : states) {
    if (!state.ended)
      state.reason = fmt::format("gave up after {} s: {}", time_limit.count(), state.reason);
  }
  return states;
}

}  // namespace cudaimg
