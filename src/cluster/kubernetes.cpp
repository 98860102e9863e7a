#include <fmt/core.h>

#include <set>

#include "cluster/client.h"
#include "cluster/scheduler.h"
#include "oci/descriptor.h"

namespace cudaimg {
namespace {

constexpr const char* kContainer = "main";
constexpr const char* kGpuResource = "nvidia.com/gpu";
/// NVIDIA's GPU Feature Discovery gives nodes this label.
constexpr const char* kGpuLabel = "nvidia.com/gpu.product";

Json pod_of(const Job& job) {
  Json container = {{"name", kContainer}, {"image", job.image}};
  // The kubelet would expand $(NAME).
  for (const std::string& word : job.command)
    container["command"].push_back(replace_all(word, "$", "$$"));
  if (job.tasks > 0) {
    container["command"].push_back("$(JOB_COMPLETION_INDEX)");
    container["workingDir"] = fs::current_path().string();
  }
  Json pod = {{"restartPolicy", "Never"}, {"automountServiceAccountToken", false}};
  if (job.gpus > 0) {
    container["resources"]["limits"][kGpuResource] = job.gpus;
    pod["tolerations"].push_back({{"key", kGpuResource}, {"operator", "Exists"}});
  }
  if (const auto [label, value] = cut(job.gpu_type, '='); !value.empty()) {
    pod["nodeSelector"][std::string(label)] = value;
  } else if (!job.gpu_type.empty()) {
    pod["nodeSelector"][kGpuLabel] = job.gpu_type;
  }
  if (job.platform) pod["nodeSelector"]["kubernetes.io/arch"] = (*job.platform)->architecture;
  pod["containers"].push_back(container);
  return pod;
}

/// "Reason: message", of a status, a condition or an event.
std::string explanation(const Json& object) {
  Strings parts = {optional_field<std::string>(object, "reason"),
                   optional_field<std::string>(object, "message")};
  std::erase(parts, "");
  return join(parts, ": ");
}

/// All but the output.
JobState state_of(const Json& status) {
  static const std::set<std::string> kHopeless = {"ImagePullBackOff", "ErrImageNeverPull",
                                                  "InvalidImageName", "CreateContainerConfigError"};
  const auto phase = optional_field<std::string>(status, "phase");
  // Evicted, or refused by its node.
  if (phase == "Failed" && status.contains("reason"))
    return {.ended = true, .reason = explanation(status)};
  for (const Json& container : optional_field<Json::array_t>(status, "containerStatuses")) {
    if (container.at("name") != kContainer) continue;
    const Json& state = container.at("state");
    if (const Json end = optional_field<Json>(state, "terminated"); !end.is_null()) {
      const auto reason = optional_field<std::string>(end, "reason");
      if (reason != "Completed" && reason != "Error")
        return {.ended = true, .reason = explanation(end)};
      return {.ended = true, .status = end.at("exitCode").get<int>()};
    }
    if (const Json wait = optional_field<Json>(state, "waiting"); !wait.is_null()) {
      return {.ended = kHopeless.contains(optional_field<std::string>(wait, "reason")),
              .reason = explanation(wait)};
    }
  }
  for (const Json& condition : optional_field<Json::array_t>(status, "conditions")) {
    if (condition.at("type") == "PodScheduled" && condition.at("status") == "False")
      return {.reason = explanation(condition)};
  }
  return {.ended = phase == "Failed", .reason = lowercase(phase)};
}

class Kubernetes final : public Scheduler {
 public:
  explicit Kubernetes(const ClusterOptions& options)
      : kubectl_("kubectl", options.arguments), options_(options) {}

  std::string submit(const Job& job) override {
    const Json metadata = {{"labels", {{"app.kubernetes.io/managed-by", "cudaimg"}}}};
    // The limits clear the job away even if cudaimg is killed.
    Json object = {{"apiVersion", "batch/v1"},
                   {"kind", "Job"},
                   {"metadata", metadata},
                   {"spec",
                    {{"backoffLimit", 0},
                     {"activeDeadlineSeconds", options_.time_limit.count() + 60},
                     {"ttlSecondsAfterFinished", 3600},
                     {"template", {{"metadata", metadata}, {"spec", pod_of(job)}}}}}};
    object["metadata"]["generateName"] = "cudaimg-";
    if (job.tasks > 0) {
      // A task that fails is not retried, and does not stop the others.
      object["spec"].erase("backoffLimit");
      object["spec"].update({{"completionMode", "Indexed"},
                             {"completions", job.tasks},
                             {"parallelism", job.tasks},
                             {"backoffLimitPerIndex", 0}});
    }
    std::string text = object.dump();
    if (!options_.patch.empty()) {
      text = kubectl_({"patch", "--local", "--filename=-", "--output=json",
                       "--patch-file=" + options_.patch.string()},
                      text);
    }
    return kubectl_({"create", "--filename=-", "--output=jsonpath={.metadata.name}"}, text);
  }

  std::vector<JobState> poll(const std::string& id, const Job& job) override {
    std::map<size_t, Json> pods;
    for (const Json& pod : list("pods", "--selector=job-name=" + id)) {
      const std::string index =
          annotation(pod.at("metadata"), "batch.kubernetes.io/job-completion-index");
      pods[parse_number(index).value_or(0)] = pod;
    }
    const size_t count = job.runs();
    std::vector<JobState> states(count, pods.size() < count ? state_without_pod(id) : JobState());
    for (const auto& [task, pod] : pods) {
      JobState& state = states.at(task) = state_of(pod.at("status"));
      if (state.status) state.output = log_of(pod.at("metadata").at("name"));
    }
    return states;
  }

  void remove(const std::string& id) override {
    kubectl_({"delete", "job", id, "--ignore-not-found", "--wait=false"});
  }

 private:
  Json::array_t list(const std::string& kind, const std::string& selector) const {
    return optional_field<Json::array_t>(
        Json::parse(kubectl_({"get", kind, selector, "--output=json"})), "items");
  }

  /// Of a pod that has ended, and so is read once.
  const std::string& log_of(const std::string& pod) {
    if (!logs_.contains(pod)) logs_.emplace(pod, kubectl_({"logs", pod, "-c", kContainer}));
    return logs_.at(pod);
  }

  /// A quota or a policy may be refusing the pod, or someone may have deleted it.
  JobState state_without_pod(const std::string& id) const {
    const Json::array_t jobs = list("jobs", "--field-selector=metadata.name=" + id);
    if (jobs.empty()) return {.ended = true, .reason = "the job was deleted"};
    for (const Json& condition :
         optional_field<Json::array_t>(jobs[0].at("status"), "conditions")) {
      if (condition.at("type") == "Failed")
        return {.ended = true, .reason = explanation(condition)};
    }
    const Json::array_t events = list("events", "--field-selector=involvedObject.name=" + id);
    return {.reason = events.empty() ? "no pod yet" : explanation(events.back())};
  }

  Client kubectl_;
  ClusterOptions options_;
  std::map<std::string, std::string> logs_;
};

}  // namespace

std::unique_ptr<Scheduler> kubernetes_scheduler(const ClusterOptions& options) {
  return std::make_unique<Kubernetes>(options);
}

}  // namespace cudaimg
