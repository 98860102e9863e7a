#include "cli/cluster_build.h"

#include "base/progress.h"
#include "base/this_program.h"
#include "cli/destinations.h"
#include "cli/diagnostics.h"

namespace cudaimg {
namespace {

/// The same build, of the variant whose index follows.
Strings task_command(const Variants& variants, const Arguments& arguments) {
  Strings words = {arguments.build_on == Cluster::slurm ? this_program() : "cudaimg", "build",
                   fs::absolute(arguments.spec), "--locked", "--json"};
  const auto add = [&](const char* option, const Strings& values) {
    for (const std::string& value : values) words.push_back(fmt::format("--{}={}", option, value));
  };
  add("variant", arguments.selection.variants);
  for (const Platform platform : arguments.selection.platforms) add("platform", {platform.str()});
  add("push", arguments.push);
  add("cache-from", arguments.cache_from);
  for (const Variant& variant : variants)
    add("cache-from", {for_variant(arguments, variant).push.at(0)});
  add("secret", arguments.secrets);
  if (arguments.compression == Compression::zstd) add("compression", {"zstd"});
  if (arguments.verify != VerifyMode::automatic)
    add("verify", {arguments.verify == VerifyMode::off ? "off" : "required"});
  if (!arguments.vendor.empty()) add("from", {fs::absolute(arguments.vendor)});
  if (arguments.check_reproducible) words.emplace_back("--check-reproducible");
  if (!arguments.junit.empty()) add("junit", {arguments.junit});
  if (!arguments.digest_file.empty()) add("digest-file", {arguments.digest_file});
  for (const std::string& word : arguments.probes.arguments()) words.push_back(word);
  words.emplace_back("--task");
  return words;
}

/// The task's report is the last thing in its output, after its progress.
VariantResult result_of(const Variant& variant, const JobState& task) {
  const size_t start = ("\n" + task.output).rfind("\n{\n");
  const auto report = nlohmann::json::parse(
      start == std::string::npos ? "" : task.output.substr(start), nullptr, false);
  const bool finished =
      task.status && *task.status <= static_cast<int>(Exit::no_gpu) && report.is_object();
  VariantResult result{finished ? static_cast<Exit>(*task.status) : Exit::failed,
                       finished ? report : nlohmann::json::object()};
  if (!variant.name.empty()) result.report["variant"] = variant.name;
  if (result.exit == Exit::done) {
    for (const std::string& image : report.at("images").get<Strings>()) progress("Pushed", image);
    return result;
  }
  const std::string how = task.status ? fmt::format("exited with status {}", *task.status)
                                      : "gave no result: " + task.reason;
  const Error error(fmt::format("the task{} {}{}",
                                variant.name.empty() ? "" : " for " + variant.name, how,
                                last_lines(task.output.substr(0, start), 20)));
  result.report.emplace("error", report_error(error).text);
  return result;
}

}  // namespace

ClusterBuild::ClusterBuild(const Variants& variants, const Arguments& arguments)
    : variants_(variants),
      arguments_(arguments),
      scheduler_(make_scheduler(arguments.build_on, arguments.remote.jobs)),
      job_{.name = fmt::format("{} variants", variants.size()),
           .command = task_command(variants, arguments),
           .image = arguments.job_image,
           .gpus = arguments.verify == VerifyMode::required ? 1 : 0,
           .tasks = variants.size()} {
  if ((arguments.build_on == Cluster::kubernetes) == arguments.job_image.empty()) {
    throw InvalidInput("--build-on kubernetes and --job-image need each other",
                       "name an image that has cudaimg on its PATH");
  }
}

std::vector<VariantResult> ClusterBuild::run() const {
  const std::vector<JobState> tasks =
      run_jobs(*scheduler_, {job_}, arguments_.remote.jobs.time_limit);
  std::vector<VariantResult> results;
  for (size_t i = 0; i < tasks.size(); ++i) results.push_back(result_of(variants_[i], tasks[i]));
  return results;
}

}  // namespace cudaimg
