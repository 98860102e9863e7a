#include <malloc.h>
#include <sys/resource.h>

#include <atomic>
#include <chrono>
#include <csignal>

#include "base/activity.h"
#include "cli/command_line.h"
#include "cli/diagnostics.h"
#include "cli/output.h"

namespace cudaimg {
namespace {

volatile std::sig_atomic_t received_signal = 0;

/// The first signal stops the work, which then cleans up. A later one ends the program at once,
/// unless it is the same request again: `timeout` signals both its child and the child's group.
void on_signal(int number) {
  using Clock = std::chrono::steady_clock;
  static std::atomic<Clock::time_point> first;
  Clock::time_point earlier;
  if (first.compare_exchange_strong(earlier, Clock::now())) {
    received_signal = number;
    cancel_work();
  } else if (Clock::now() - earlier > std::chrono::seconds(1)) {
    _exit(128 + number);
  }
}

void prepare_process() {
  struct sigaction action {};
  action.sa_handler = on_signal;
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction previous {};
    sigaction(number, nullptr, &previous);
    if (previous.sa_handler != SIG_IGN) sigaction(number, &action, nullptr);
  }
  // Every wheel of an image can be open at once.
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  // Most threads only wait. With an arena each, the memory that they freed would add up.
  mallopt(M_ARENA_MAX, 2);
  // Left to itself, glibc raises this limit, and then keeps the large buffers that are freed.
  mallopt(M_MMAP_THRESHOLD, 256 << 10);
}

int run_program(int argc, char** argv, Arguments& arguments) {
  const Call call = read_command_line(argc, argv, arguments);
  if (call.command == nullptr) return call.status;
  Workspace workspace(Cache::default_directory(), arguments.jobs, arguments.offline);
  const LiveDisplay display;
  return call.command(arguments, workspace);
}

int report_failure(const std::exception& error, bool json) {
  if (received_signal != 0) {
    std::cerr << "interrupted\n";
    return 128 + received_signal;
  }
  const ErrorReport report = report_error(error);
  if (json) print_json({{"error", report.text}});
  return static_cast<int>(report.exit);
}

}  // namespace
}  // namespace cudaimg

int main(int argc, char** argv) {
  cudaimg::prepare_process();
  cudaimg::Arguments arguments;
  try {
    return cudaimg::run_program(argc, argv, arguments);
  } catch (const std::exception& error) {
    return cudaimg::report_failure(error, arguments.json);
  }
}
