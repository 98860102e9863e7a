#pragma once

#include <chrono>
#include <memory>

#include "base/platform.h"
#include "base/process.h"

namespace cudaimg {

/// A command for one node of a cluster.
struct Job {
  std::string name;  ///< For messages.
  Strings command;
  /// The image that it runs in, on Kubernetes. On Slurm it runs on the node itself, in this
  /// process's directory, which the node must share.
  std::string image = {};
  int gpus = 0;
  std::string gpu_type = {};  ///< As the cluster names it; empty for any.
  /// On Kubernetes, that of the node.
  std::optional<Platform> platform = {};
  /// If not 0, the job is an array of so many tasks, each with its index as one more argument. They
  /// run in this process's directory on Kubernetes too.
  size_t tasks = 0;

  /// How many times the command runs.
  size_t runs() const { return tasks == 0 ? 1 : tasks; }
};

struct JobState {
  bool ended = false;
  /// The command's exit status. Nothing if the job ended without it having run to its end.
  std::optional<int> status = {};
  /// Why there is no status, in the cluster's words.
  std::string reason = {};
  std::string output = {};  ///< Both streams, once it has ended.
};

/// A cluster, reached through its own client and the user's settings for that.
class Scheduler {
 public:
  virtual ~Scheduler() = default;
  /// Returns the job's id.
  virtual std::string submit(const Job& job) = 0;
  /// One state, or one for each task of an array.
  virtual std::vector<JobState> poll(const std::string& id, const Job& job) = 0;
  /// Stops the job if it is still there, and frees what it holds.
  virtual void remove(const std::string& id) = 0;
};

struct ClusterOptions {
  /// More arguments for sbatch, or for every call of kubectl.
  Strings arguments = {};
  /// A patch for each Kubernetes job, as `kubectl patch` reads it. May be empty.
  fs::path patch = {};
  /// For queueing and running together.
  std::chrono::seconds time_limit = std::chrono::hours(1);
};

enum class Cluster { none, slurm, kubernetes };

/// Null for none. Throws InvalidInput if the client is not installed, or an option is not for it.
std::unique_ptr<Scheduler> make_scheduler(Cluster cluster, const ClusterOptions& options);
std::unique_ptr<Scheduler> slurm_scheduler(const ClusterOptions& options);
std::unique_ptr<Scheduler> kubernetes_scheduler(const ClusterOptions& options);

/// Submits all the jobs, and waits until they have ended or the time is up. However it returns,
/// none is left on the cluster. An array has a state for each task.
std::vector<JobState> run_jobs(Scheduler& scheduler, const std::vector<Job>& jobs,
                               std::chrono::seconds time_limit);

}  // namespace cudaimg
