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

/// A job leaves its output and exit status in files, since not every cluster keeps accounts.
class Slurm final : public Scheduler {
 public:
  explicit Slurm(Strings arguments) : arguments_(std::move(arguments)) {}

  std::string submit(const Job& job) override {
    TempPath files(fs::current_path());
    fs::create_directory(files.path());
    for (const char* name : {"output", "status"}) File::create(files / name);
    std::string script = "#!/bin/sh\n";
    for (const std::string& word : job.command) script += shell_word(word) + " ";
    // --output would read meaning into a % in the directory's name.
    script += fmt::format(">{} 2>&1\ncode=$?\necho $code >{}\nexit $code\n",
                          shell_word(files / "output"), shell_word(files / "status"));

    Strings arguments = {"--parsable", "--job-name=cudaimg", "--nodes=1", "--output=/dev/null"};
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

  JobState poll(const std::string& id) override {
    static const std::set<std::string_view> kEnds = {
        "BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE",  "FAILED",
        "GONE",      "NODE_FAIL", "TIMEOUT",   "PREEMPTED", "OUT_OF_MEMORY"};
    const std::string line = queue_entry(id);
    const auto [state, reason] = cut(line, ' ');
    const std::string words =
        lowercase(state) + (reason == "None" ? "" : fmt::format(" ({})", reason));
    if (!kEnds.contains(state)) return {.reason = words};
    const TempPath& files = files_.at(id);
    JobState end{.ended = true, .reason = words, .output = read_file(files / "output")};
    const auto status = parse_number(trim(read_file(files / "status")));
    if (state != "COMPLETED" && state != "FAILED" && state != "GONE") return end;
    if (status) end.status = static_cast<int>(*status);
    end.reason += ", and left no result: does the node share this directory?";
    return end;
  }

  void remove(const std::string& id) override {
    const auto files = files_.extract(id);
    scancel_(selecting(id, {"--quiet"}, ""));
  }

 private:
  /// "STATE REASON"
  std::string queue_entry(const std::string& id) const {
    try {
      const Strings lines =
          split(squeue_(selecting(id, {"--noheader", "--all", "--states=all", "--format=%T %r"},
                                  "--jobs=")),
                "\n");
      if (!lines.empty() && !lines.back().starts_with("CLUSTER:")) return lines.back();
    } catch (const Error& error) {
      // Slurm forgets a job some time after its end.
      if (std::string_view(error.what()).find("Invalid job id") == std::string_view::npos) throw;
    }
    return "GONE None";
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
