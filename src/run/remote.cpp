#include "run/remote.h"

#include "base/progress.h"
#include "base/this_program.h"

namespace cudaimg {
namespace {

/// A launcher may start in another directory. A reference has no way to hold a colon, though.
void make_absolute(fs::path& path) {
  if (fs::absolute(path).native().find(':') == std::string::npos) path = fs::absolute(path);
}

/// Makes the reference mean the same on another host, and after a tag has moved.
void pin(ImageReference& reference, const Digest& digest) {
  if (auto* layout = std::get_if<LayoutReference>(&reference)) make_absolute(layout->directory);
  if (auto* archive = std::get_if<FileReference>(&reference)) make_absolute(archive->file);
  if (auto* name = std::get_if<ImageName>(&reference))
    *name = {name->host, name->repository, {}, digest};
}

}  // namespace

RemoteVerifier::RemoteVerifier(RemoteOptions options, ProbeOptions probes, bool image_in_registry)
    : options_(std::move(options)), probes_(probes) {
  if (options_.cluster == Cluster::kubernetes && !image_in_registry) {
    throw InvalidInput("Kubernetes can only run an image that is in a registry",
                       "build with --push, or verify a pushed image");
  }
  scheduler_ = make_scheduler(options_.cluster, options_.jobs);
}

Verification RemoteVerifier::launch(const Strings& command, const Digest& digest) const {
  Command shell{{"/bin/sh", "-c", fmt::format(R"({} "$@")", trim(options_.launcher)), "sh"}};
  shell.arguments.insert(shell.arguments.end(), command.begin(), command.end());
  progress("Launching", without_credentials(options_.launcher));
  const CommandResult result = run_command(shell);
  return from_lines(result.out + "\n" + result.err, result.status, digest, "launcher",
                    Exit::failed);
}

Verification RemoteVerifier::read_result(const JobState& job, const Digest& digest) const {
  if (!job.status)
    return {Exit::failed, {{.name = "job", .detail = job.reason, .output = job.output}}};
  if (options_.cluster == Cluster::slurm)
    return from_lines(job.output, *job.status, digest, "job", Exit::failed);
  // With status 127, the image's loader could not start the runner.
  return from_lines(job.output, *job.status, std::nullopt, "runner",
                    job.status == 127 ? Exit::faulty_image : Exit::failed);
}

Verification RemoteVerifier::verify(ImageReference reference, const StoredImage& stored) const {
  const Digest digest = stored.digest();
  pin(reference, digest);
  const std::string image = to_string(reference);
  Strings command = probes_.arguments();
  command.insert(command.begin(), {this_program(), "verify", image, "--lines", "--platform",
                                   stored.image.platform.str()});
  if (!scheduler_) return launch(command, digest);
  if (options_.cluster == Cluster::kubernetes) command = probes_.runner();

  std::vector<Job> jobs;
  for (const std::string& type : options_.gpu_types.empty() ? Strings{""} : options_.gpu_types) {
    jobs.push_back(
        {type.empty() ? "any GPU" : type, command, image, 1, type, stored.image.platform});
  }
  const std::vector<JobState> states = run_jobs(*scheduler_, jobs, options_.jobs.time_limit);
  Verification all;
  for (size_t i = 0; i < jobs.size(); ++i) {
    Verification one = read_result(states[i], digest);
    one.put_under(jobs[i].name);
    all.add(one);
  }
  return all;
}

}  // namespace cudaimg
