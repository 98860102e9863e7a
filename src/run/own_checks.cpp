#include "run/own_checks.h"

#include <fmt/core.h>

#include <chrono>
#include <csignal>

#include "base/activity.h"
#include "run/container.h"

namespace cudaimg {
namespace {

/// The runner's default.
constexpr int kTimeLimit = 300;

Probe run_check(const Container& container, const std::string& name, const Strings& command,
                int limit) {
  const auto start = std::chrono::steady_clock::now();
  const auto [status, output] = container.capture(command, limit);
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  const bool too_slow = status == 128 + SIGKILL && time.count() >= limit;
  return {.name = name,
          .status = status == 0 ? Probe::Status::passed : Probe::Status::failed,
          .detail = too_slow ? fmt::format("did not finish in {} s", limit)
                             : fmt::format("exited with status {}", status),
          .output = status == 0 ? "" : output,
          .seconds = time.count()};
}

}  // namespace

Verification run_own_checks(const Image& image, const VerifyRequest& checks,
                            const ProbeOptions& options, Workspace& workspace) {
  Verification result{Exit::no_gpu};
  if (checks.imports.empty() && checks.run.empty()) return result;
  const Container container(image, HostDriver::find(), workspace);
  const Activity checking("Running", "the spec's checks");
  const auto check = [&](const std::string& name, const Strings& command) {
    const Probe probe = run_check(container, name, command, options.seconds.value_or(kTimeLimit));
    result.add({probe.status == Probe::Status::passed ? Exit::done : Exit::faulty_image, {probe}});
  };
  for (const std::string& name : checks.imports)
    check("import " + name, {"python3", "-c", "import " + name});
  for (const std::string& command : checks.run)
    check("run " + command, {"/bin/sh", "-ec", command});
  return result;
}

}  // namespace cudaimg
