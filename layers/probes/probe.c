#include "probe.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

// The compiler has no kernel headers, which <sys/prctl.h> and <errno.h> would include.
int prctl(int option, ...);
enum { PR_SET_PDEATHSIG = 1 };

enum { kReportFd = 3, kShownLines = 12 };

// What CUDA, its libraries and the frameworks say when the host is at fault.
static const char* const kHostSymptoms[] = {
    "out of memory", "Out of memory",         "OUT_OF_MEMORY",     "RESOURCE_EXHAUSTED",
    "ALLOC_FAILED",  "ALLOCATION_FAILED",     "uncorrectable ECC", "busy or unavailable",
    "cudaErrorMps",  "UNSUPPORTED_PTX",       "UnsupportedPtx",    "unsupported toolchain",
    "JitCompil",     "JIT_COMPILER_NOT_FOUND"};

double time_limit = 300;

static void report_list(const char* key, const char* format, va_list arguments) {
  char value[kTextSize];
  vsnprintf(value, sizeof value, format, arguments);
  value[strcspn(value, "\n")] = '\0';
  dprintf(kReportFd, "%s %s\n", key, value);
}

void report(const char* key, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  report_list(key, format, arguments);
  va_end(arguments);
}

void finish(Outcome outcome, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  report_list("detail", format, arguments);
  va_end(arguments);
  report("outcome", "%d", outcome);
  fflush(stdout);
  _exit(0);
}

void execute(const char* const* command) {
  execvp(command[0], (char* const*)command);
  fprintf(stderr, "cannot run %s: %m\n", command[0]);
  _exit(127);
}

// Narrows CUDA_VISIBLE_DEVICES to its entry number `gpu`.
static void show_only(int gpu) {
  char entry[kTextSize];
  set_text(entry, "%d", gpu);
  const char* list = getenv("CUDA_VISIBLE_DEVICES");
  if (list != NULL) {
    for (; gpu > 0 && strchr(list, ',') != NULL; --gpu) list = strchr(list, ',') + 1;
    set_text(entry, "%.*s", (int)strcspn(list, ","), list);
  }
  setenv("CUDA_VISIBLE_DEVICES", entry, 1);
}

NORETURN static void become(Probe probe, int output, int reports) {
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  dup2(output, STDOUT_FILENO);
  dup2(output, STDERR_FILENO);
  if (!probe.by_exit_status) dup2(reports, kReportFd);
  if (probe.gpu != kAnyGpu) show_only(probe.gpu);
  if (probe.function == NULL) execute(probe.command);
  probe.function();
  _exit(1);
}

static void open_pipe(int ends[2]) {
  if (pipe(ends) != 0) {
    perror("cannot make a pipe");
    exit(1);
  }
  fcntl(ends[0], F_SETFD, FD_CLOEXEC);
  fcntl(ends[1], F_SETFD, FD_CLOEXEC);
}

// Appends what can be read to `tail`, which keeps only the end. Closes the pipe at its end.
static void read_some(struct pollfd* source, char tail[kOutputSize]) {
  if (source->revents == 0) return;
  char piece[kOutputSize / 2];
  const ssize_t size = read(source->fd, piece, sizeof piece);
  if (size <= 0) {
    close(source->fd);
    source->fd = -1;
    return;
  }
  ssize_t kept = (ssize_t)strlen(tail);
  const ssize_t excess = kept + size - (kOutputSize - 1);
  if (excess > 0) memmove(tail, tail + excess, kept -= excess);
  for (ssize_t i = 0; i < size; ++i) {
    if (piece[i] != '\0') tail[kept++] = piece[i];
  }
  tail[kept] = '\0';
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

// Gathers the child's output and reports. Returns its wait status, or -1 if its time ran out.
static int attend(pid_t child, struct pollfd pipes[2], char* output, char* reports) {
  const double deadline = now() + time_limit;
  int status = -1;
  while (now() < deadline) {
    const int ended = status != -1 || waitpid(child, &status, WNOHANG) == child;
    if (ended) kill(-child, SIGKILL);
    const int ready = poll(pipes, 2, ended ? 0 : 2);
    if (ready <= 0 && ended) break;
    read_some(&pipes[0], output);
    read_some(&pipes[1], reports);
  }
  if (status == -1) {
    kill(-child, SIGKILL);
    // It should free the GPU before the next probe starts, but one that is stuck in the driver
    // never ends.
    for (int i = 0; i < 1000 && waitpid(child, NULL, WNOHANG) == 0; ++i) poll(NULL, 0, 5);
  }
  close(pipes[0].fd);
  close(pipes[1].fd);
  return status;
}

// Returns whether there was an outcome.
static int read_reports(char* reports, Row* row) {
  int finished = 0;
  for (char* line = strtok(reports, "\n"); line != NULL; line = strtok(NULL, "\n")) {
    char* value = strchr(line, ' ');
    if (value == NULL) continue;
    *value++ = '\0';
    if (strcmp(line, "version") == 0) set_text(row->version, "%s", value);
    if (strcmp(line, "path") == 0) set_text(row->path, "%s", value);
    if (strcmp(line, "detail") == 0) set_text(row->detail, "%s", value);
    if (strcmp(line, "outcome") == 0) {
      row->outcome = (Outcome)(*value - '0');
      finished = 1;
    }
  }
  return finished;
}

// Cuts `text` down to its last lines, and returns the very last.
static const char* keep_last_lines(char* text) {
  char* start = text + strlen(text);
  while (start > text && strchr(" \r\n", start[-1]) != NULL) *--start = '\0';
  for (int lines = 1; start > text && (start[-1] != '\n' || lines++ < kShownLines);) --start;
  memmove(text, start, strlen(start) + 1);
  const char* last = strrchr(text, '\n');
  return last == NULL ? text : last + 1;
}

static void describe_end(int status, const char* last_line, Row* row) {
  char end[kTextSize];
  if (status == -1) {
    set_text(end, "did not end within %g s", time_limit);
  } else if (WIFSIGNALED(status)) {
    set_text(end, "ended by signal %d (%s)", WTERMSIG(status), strsignal(WTERMSIG(status)));
  } else {
    set_text(end, "exited with status %d", WEXITSTATUS(status));
  }
  const int explained = row->outcome != kPassed && *last_line != '\0';
  set_text(row->detail, explained ? "%s: %s" : "%s", end, last_line);
}

static int blames_host(const char* detail) {
  for (size_t i = 0; i < sizeof kHostSymptoms / sizeof *kHostSymptoms; ++i) {
    if (strstr(detail, kHostSymptoms[i]) != NULL) return 1;
  }
  return 0;
}

Row run_probe(Probe probe) {
  Row row = {.name = probe.name, .gpu = probe.gpu};
  const double start = now();
  int output[2];
  int reports[2];
  open_pipe(output);
  open_pipe(reports);
  const pid_t child = fork();
  if (child == 0) become(probe, output[1], reports[1]);
  close(output[1]);
  close(reports[1]);
  if (child < 0) {
    row.outcome = kUnsuitableHost;
    set_text(row.detail, "cannot start a process: %m");
    return row;
  }
  struct pollfd pipes[] = {{output[0], POLLIN, 0}, {reports[0], POLLIN, 0}};
  char reported[kOutputSize] = "";
  const int status = attend(child, pipes, row.output, reported);
  row.seconds = now() - start;

  const char* last_line = keep_last_lines(row.output);
  if (!read_reports(reported, &row) || status != 0) {
    row.outcome = probe.by_exit_status && status == 0 ? kPassed : kFaultyImage;
    describe_end(status, last_line, &row);
    if (last_line == row.output) *row.output = '\0';
  }
  if (row.outcome == kFaultyImage && !probe.by_exit_status && blames_host(row.detail)) {
    row.outcome = kUnsuitableHost;
  }
  return row;
}
