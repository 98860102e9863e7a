#include <fmt/core.h>

#include <set>

#include "cluster/client.h"
#include "cluster/scheduler.h"

namespace cudaimg {
namespace {

/// From sbatch's "ID" or "ID;CLUSTER", the arguments that end with that ID.
Strings selecting(const std::string& id, Strings arguments, const std::string& prefix) {
  const auto [number, cluster] = cut(id, ';');
  if (!cluster.empty()) arguments.push_back(fmt::format("--clusters={}", cluster));
  arguments.push_back(prefix + std::string(number));
  return arguments;
}

/// `entry` is "STATE REASON".
JobState state_of(const std::string& entry, const TempPath& files, const std::string& task) {
  static const std::set<std::string_view> kEnds = {
      "BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE",  "FAILED",
      "GONE",      "NODE_FAIL", "TIMEOUT",   "PREEMPTED", "OUT_OF_MEMORY"};
  const auto [state, reason] = cut(entry, ' ');
  const std::string words =
      lowercase(state) + (reason == "None" ? "" : fmt::format(" ({})", reason));
  if (!kEnds.contains(state)) return {.reason = words};
  JobState end{.ended = true, .reason = words, .output = read_file(files / ("output" + task))};
  const auto status = parse_number(trim(read_file(files / ("status" + task))));
  if (state != "COMPLETED" && state != "FAILED" && state != "GONE") return end;
  if (status) end.status = static_cast<int>(*status);
  end.reason += ", and left no result: does the node share this directory?";
  return end;
}

/// A job leaves its output and exit status in files, since not every cluster keeps accounts.
class Slurm final : public Scheduler {
 public:
  explicit Slurm(Strings arguments) : arguments_(std::move(arguments)) {}

  std::string submit(const Job& job) override {
    TempPath files(fs::current_path());
    fs::create_directory(files.path());
    for (size_t task = 0; task < job.runs(); ++task) {
      for (const char* name : {"output", "status"})
        File::create(files / fmt::format("{}{}", name, task));
    }
    std::string script =
        fmt::format("#!/bin/sh\ntask={}\n", job.tasks == 0 ? "0" : "$SLURM_ARRAY_TASK_ID");
    for (const std::string& word : job.command) script += shell_word(word) + " ";
    // --output would read meaning into a % in the directory's name.
    script += fmt::format("{} >{}$task 2>&1\ncode=$?\necho $code >{}$task\nexit $code\n",
                          job.tasks == 0 ? "" : "$task", shell_word(files / "output"),
                          shell_word(files / "status"));

    Strings arguments = {"--parsable", "--job-name=cudaimg", "--nodes=1", "--output=/dev/null"};
    if (job.tasks > 0) arguments.push_back(fmt::format("--array=0-{}", job.tasks - 1));
    if (job.gpus > 0) {
      arguments.push_back(
          fmt::format("--gres=gpu:{}{}", job.gpu_type.empty() ? "" : job.gpu_type + ":", job.gpus));
    }
    arguments.insert(arguments.end(), arguments_.begin(), arguments_.end());
    const Strings answer = split(sbatch_(arguments, script), "\n");
    if (answer.empty() || match(answer.back(), R"(\d+(;.+)?)").empty())
      throw Error("sbatch gave no job id");
    files_.emplace(answer.back(), std::move(files));
    return answer.back();
  }

  std::vector<JobState> poll(const std::string& id, const Job& job) override {
    std::vector<std::string> entries(job.runs(), "GONE None");
    for (const std::string& line : queue(id)) {
      const auto [index, entry] = cut(line, ' ');
      // The index of a plain job is "N/A".
      const size_t task = parse_number(index).value_or(0);
      if (index != "CLUSTER:" && task < entries.size()) entries[task] = entry;
    }
    std::vector<JobState> states;
    for (size_t task = 0; task < entries.size(); ++task)
      states.push_back(state_of(entries[task], files_.at(id), std::to_string(task)));
    return states;
  }

  void remove(const std::string& id) override {
    const auto files = files_.extract(id);
    scancel_(selecting(id, {"--quiet"}, ""));
  }

 private:
  /// "INDEX STATE REASON" for each task.
  Strings queue(const std::string& id) const {
    try {
      return split(squeue_(selecting(
                       id, {"--noheader", "--all", "--array", "--states=all", "--format=%K %T %r"},
                       "--jobs=")),
                   "\n");
    } catch (const Error& error) {
      // Slurm forgets a job some time after its end.
      if (std::string_view(error.what()).find("Invalid job id") == std::string_view::npos) throw;
    }
    return {};
  }

  Client sbatch_{"sbatch"};
  Client squeue_{"squeue"};
  Client scancel_{"scancel"};
  Strings arguments_;
  std::map<std::string, TempPath> files_;
};

}  // namespace

std::unique_ptr<Scheduler> slurm_scheduler(const ClusterOptions& options) {
  return std::make_unique<Slurm>(options.arguments);
}

}  // namespace cudaimg
