// /opt/cudaimg/verify: tests the image on the visible GPUs, and exits as `cudaimg verify` does.

#include <glob.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "../kernel/read_file.h"
#include "gpu.h"
#include "libraries.h"
#include "support.h"

static const char* const kFrameworks[] = {"torch",  "jax",   "tensorflow",  "cupy",
                                          "pycuda", "numba", "onnxruntime", NULL};

// The spec's `verify:`, as entries such as "import torch" that each end with a NUL.
static const char* plan;
static char python[kTextSize];

// The entry after `entry` (or the first, for NULL) that starts with `prefix`.
static const char* next_entry(const char* entry, const char* prefix) {
  entry = entry == NULL ? plan : entry + strlen(entry) + 1;
  for (; entry != NULL && *entry != '\0'; entry += strlen(entry) + 1) {
    if (strncmp(entry, prefix, strlen(prefix)) == 0) return entry;
  }
  return NULL;
}

static Outcome record(Probe probe) {
  Row row = run_probe(probe);
  // The image never promised code for a GPU that is newer than its CUDA.
  if (row.outcome == kFaultyImage && probe.gpu != kAnyGpu && gpu->fitting == 0 &&
      (strstr(row.detail, "no kernel image") != NULL ||
       strstr(row.detail, "ARCH_MISMATCH") != NULL)) {
    row.outcome = kUnsuitableHost;
  }
  add_row(&row);
  return row.outcome;
}

static Outcome test(const char* name, int index, void (*function)(void)) {
  return record((Probe){.name = name, .gpu = index, .function = function});
}

static void test_command(const char* name, const char* const* command) {
  record((Probe){.name = name, .gpu = kAnyGpu, .command = command, .by_exit_status = 1});
}

// Returns whether the GPU is usable. One on which even these hang or fail would only hold up the
// other probes.
static int test_kernels_on(int index) {
  Row device = describe_gpu(index);
  char unsupported[kTextSize];
  set_text(unsupported, "unsupported %d.", gpu->fitting);
  if (next_entry(NULL, unsupported) != NULL) {
    device.outcome = kUnsuitableHost;
    set_text(device.detail, "%s, sm_%d: the image's packages have no code for it", gpu->name,
             gpu->capability);
  }
  add_row(&device);
  if (device.outcome != kPassed) return 0;
  const Outcome machine_code = test("machine code", index, probe_machine_code);
  const Outcome ptx = test("PTX", index, probe_ptx);
  return machine_code == kPassed || ptx == kPassed;
}

static void test_framework(const char* name, int index) {
  const char* script = HOME "/frameworks.py";
  char allowance[kTextSize];
  set_text(allowance, "allow cpu-%s", name);
  const char* const command[] = {python,
                                 script,
                                 name,
                                 kernel_file(has_machine_code()),
                                 next_entry(NULL, allowance) == NULL ? NULL : "--allow-cpu",
                                 NULL};
  record((Probe){.name = name, .gpu = index, .command = command});
}

static void test_software_on(int index) {
  test("cuBLAS", index, probe_cublas);
  test("cuDNN", index, probe_cudnn);
  test("cuFFT", index, probe_cufft);
  test("NVRTC", index, probe_nvrtc);
  if (!find_program("python3", python)) return;
  for (const char* const* name = kFrameworks; *name != NULL; ++name) test_framework(*name, index);
}

static int is_first_of_its_kind(int index) {
  for (int i = 0; i < index; ++i) {
    if (host->gpus[i].usable && host->gpus[i].capability == gpu->capability) return 0;
  }
  return 1;
}

static void test_own_checks(void) {
  glob_t checks = {0};
  glob(HOME "/checks/*", GLOB_MARK, NULL, &checks);
  for (size_t i = 0; i < checks.gl_pathc; ++i) {
    const char* path = checks.gl_pathv[i];
    if (path[strlen(path) - 1] == '/' || access(path, X_OK) != 0) continue;
    char name[kTextSize];
    set_text(name, "kernel %s", strrchr(path, '/') + 1);
    const char* const command[] = {path, NULL};
    test_command(name, command);
  }
  for (const char* entry = NULL; (entry = next_entry(entry, "import ")) != NULL;) {
    const char* const command[] = {"python3", "-c", entry, NULL};
    test_command(entry, command);
  }
  for (const char* entry = NULL; (entry = next_entry(entry, "run ")) != NULL;) {
    const char* const command[] = {"/bin/sh", "-ec", entry + strlen("run "), NULL};
    test_command(entry, command);
  }
}

static void test_all(int quick) {
  if (test("driver", kAnyGpu, probe_driver) != kPassed) return;
  add_row(&host->runtime);
  int usable = 0;
  for (int i = 0; i < host->count; ++i) {
    gpu = &host->gpus[i];
    usable += host->gpus[i].usable = test_kernels_on(i);
    if (!quick && gpu->usable && is_first_of_its_kind(i)) test_software_on(i);
  }
  if (quick || usable == 0) return;
  test("NCCL", kAnyGpu, probe_nccl);
  test("nvidia-smi", kAnyGpu, probe_nvidia_smi);
  test_own_checks();
}

// As a container's first process, the runner would otherwise ignore these signals.
static void stop(int number) {
  _exit(128 + number);
}

int main(int argc, char** argv) {
  int quick = 0;
  for (int i = 1; i < argc; ++i) {
    if (strcmp(argv[i], "--json") == 0) {
      print_as_json = 1;
    } else if (strcmp(argv[i], "--quick") == 0) {
      quick = 1;
    } else if (strcmp(argv[i], "--timeout") == 0 && i + 1 < argc && atoi(argv[i + 1]) > 0) {
      time_limit = atoi(argv[++i]);
    } else {
      fprintf(stderr, "usage: %s [--json] [--quick] [--timeout SECONDS]\n", argv[0]);
      return 2;
    }
  }
  signal(SIGINT, stop);
  signal(SIGTERM, stop);
  signal(SIGCHLD, SIG_DFL);
  srand48(time(NULL));
  plan = read_file(HOME "/plan");
  host = mmap(NULL, sizeof *host, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  test_all(quick);
  return print_verdict();
}
