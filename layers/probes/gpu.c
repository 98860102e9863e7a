// The build defines ARCHITECTURES, the compute capabilities with machine code in ascending order,
// and GPUS_LISTED, which is 1 if the spec named them.

#include "gpu.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../kernel/read_file.h"
#include "support.h"

#define DRIVER_HOME "/usr/local/nvidia"

enum { kTile = 16, kBlock = 256 };  // As in kernels.cu.
enum { kSummands = 1000003 };

static const int kArchitectures[] = {ARCHITECTURES};
enum { kArchitectureCount = sizeof kArchitectures / sizeof *kArchitectures };

Host* host;
const Gpu* gpu;

static void* open_driver(void) {
  void* driver = dlopen("libcuda.so.1", RTLD_NOW);
  if (driver != NULL) return driver;
  if (access(DRIVER_HOME "/lib64/libcuda.so.1", F_OK) != 0) {
    finish(kNoGpu, "no NVIDIA driver: %s", dlerror());
  }
  finish(kUnsuitableHost, "cannot load the driver in %s/lib64: %s", DRIVER_HOME, dlerror());
}

static void report_driver_release(void) {
  FILE* file = fopen("/proc/driver/nvidia/version", "r");
  char word[32];
  while (file != NULL && fscanf(file, "%31s", word) == 1) {
    if (strspn(word, "0123456789.") != strlen(word)) continue;
    report("version", "%s", word);
    return;
  }
}

// Whose fault it is that CUDA did not start, with the libcuda at `path`.
static Outcome blame(int status, const char* path) {
  if (status == 0 || status == kNoDevice || status == kNoDeviceBefore101) return kNoGpu;
  const int stub = status == kStubLibrary || strstr(path, "/stubs/") != NULL;
  if (!stub && strstr(path, "/compat/") == NULL) return kUnsuitableHost;
  // The image's own libcuda hides the host's, if there is one.
  return access("/dev/nvidiactl", F_OK) == 0 || access("/dev/dxg", F_OK) == 0 ? kFaultyImage
                                                                              : kNoGpu;
}

static void find_runtime(Row* row) {
  int version = 0;
  check_cuda(cudaRuntimeGetVersion(&version));
  *row = (Row){.name = "cudart", .gpu = kAnyGpu, .detail = "started"};
  set_text(row->version, "%d.%d", version / 1000, version % 1000 / 10);
  for (const Library* library = dlopen(NULL, RTLD_NOW); library != NULL; library = library->next) {
    if (strstr(library->file, "/libcudart.") != NULL) find_loaded_path(library, row->path);
  }
}

static void find_gpu(void* driver, int index, Gpu* found) {
  int major = 0;
  int minor = 0;
  FUNCTION(driver, cuDeviceGetName)(found->name, sizeof found->name, index);
  check_cuda(cudaDeviceGetAttribute(&major, kCapabilityMajor, index));
  check_cuda(cudaDeviceGetAttribute(&minor, kCapabilityMinor, index));
  found->capability = major * 10 + minor;
  for (int i = 0; i < kArchitectureCount; ++i) {
    if (kArchitectures[i] / 10 == major && kArchitectures[i] <= found->capability) {
      found->fitting = kArchitectures[i];
    }
  }
}

void probe_driver(void) {
  void* driver = open_driver();
  char path[kTextSize];
  find_loaded_path(driver, path);
  report("path", "%s", path);
  report_driver_release();
  int version = 0;
  cudaDriverGetVersion(&version);
  char range[kTextSize];
  set_text(range, "for CUDA up to %d.%d", version / 1000, version % 1000 / 10);
  int count = 0;
  const int status = cudaGetDeviceCount(&count);
  if (status != 0 || count == 0) {
    finish(blame(status, path), "%s, but %s (%s)", range, cudaGetErrorString(status),
           cudaGetErrorName(status));
  }
  find_runtime(&host->runtime);
  host->count = count < kMaxGpus ? count : kMaxGpus;
  for (int i = 0; i < host->count; ++i) find_gpu(driver, i, &host->gpus[i]);
  finish(kPassed, "%s", range);
}

void probe_nvidia_smi(void) {
  char program[kTextSize];
  if (!find_program("nvidia-smi", program)) {
    if (access(DRIVER_HOME "/bin/nvidia-smi", X_OK) != 0) finish(kSkipped, "the host gave none");
    set_text(program, DRIVER_HOME "/bin/nvidia-smi");
  }
  report("path", "%s", program);
  const char* const command[] = {program, "--list-gpus", NULL};
  if (fork() == 0) execute(command);
  int status = 0;
  wait(&status);
  if (status == 0) finish(kPassed, "lists the GPUs");
  // CUDA works, so a library that is missing (127), a stub (9) or from another driver (13, 18) is
  // the image's. Its other errors are about devices and permissions.
  const int code = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  const int image = code == 9 || code == 13 || code == 18 || code == 127;
  finish(image ? kFaultyImage : kUnsuitableHost, "exited with status %d", code);
}

Row describe_gpu(int index) {
  const Gpu* found = &host->gpus[index];
  Row row = {.name = "device", .gpu = index};
  set_text(row.detail, "%s, sm_%d", found->name, found->capability);
  if (found->fitting != 0 || (!GPUS_LISTED && found->capability > kArchitectures[0])) return row;
  row.outcome = kUnsuitableHost;
  char* end = row.detail + strlen(row.detail);
  end += sprintf(end, ", is not among the image's gpus:");
  for (int i = 0; i < kArchitectureCount; ++i) end += sprintf(end, " sm_%d", kArchitectures[i]);
  return row;
}

int has_machine_code(void) {
  return MACHINE_CODE && gpu->fitting != 0;
}

const char* kernel_target(int machine_code) {
  static char target[kTextSize];
  set_text(target, machine_code ? "sm_%d" : "compute_%d",
           machine_code ? gpu->fitting : kArchitectures[0]);
  return target;
}

const char* kernel_file(int machine_code) {
  static char path[kTextSize];
  set_text(path, HOME "/kernels/%s.%s", kernel_target(machine_code),
           machine_code ? "cubin" : "ptx");
  return path;
}

static void launch(void* module, const char* name, const unsigned shape[4], void** arguments) {
  void* driver = open_driver();
  void* kernel = NULL;
  check_cuda(FUNCTION(driver, cuModuleGetFunction)(&kernel, module, name));
  check_cuda(FUNCTION(driver, cuLaunchKernel)(kernel, shape[0], shape[1], 1, shape[2], shape[3], 1,
                                              0, NULL, arguments, NULL));
}

static void test_multiply(void* module) {
  Product product = make_product();
  int sizes[] = {kRows, kInner, kColumns};
  void* arguments[] = {&product.a, &product.b, &product.c, &sizes[0], &sizes[1], &sizes[2]};
  const unsigned shape[] = {kColumns / kTile + 1, kRows / kTile + 1, kTile, kTile};
  launch(module, "multiply", shape, arguments);
  compare_product(product);
}

static void test_reduce(void* module) {
  int count = kSummands;
  unsigned* values = calloc(count, sizeof *values);
  unsigned expected = 0;
  for (int i = 0; i < count; ++i) expected += values[i] = (unsigned)mrand48();
  unsigned total = 0;
  void* on_gpu[] = {upload(values, count * sizeof *values), upload(&total, sizeof total)};
  void* arguments[] = {&on_gpu[0], &on_gpu[1], &count};
  const unsigned shape[] = {64, 1, kBlock, 1};
  launch(module, "reduce", shape, arguments);
  check_cuda(cudaMemcpy(&total, on_gpu[1], sizeof total, kDeviceToHost));
  if (total != expected) finish(kFaultyImage, "the reduction gives %u, not %u", total, expected);
}

void test_kernels(const char* code) {
  const int unavailable = cudaSetDevice(0);
  if (unavailable != 0) {
    finish(kUnsuitableHost, "%s (%s)", cudaGetErrorString(unavailable),
           cudaGetErrorName(unavailable));
  }
  allocate_on_gpu(1);  // Before CUDA 12, only this makes a context.
  void* module = NULL;
  const int status = FUNCTION(open_driver(), cuModuleLoadData)(&module, code);
  // An older driver of the same major version still runs the machine code.
  if (has_machine_code() && (status == kUnsupportedPtxVersion || status == kJitCompilerNotFound ||
                             status == kJitCompilationDisabled)) {
    finish(kSkipped, "this driver cannot compile it (%s)", cudaGetErrorName(status));
  }
  check_cuda(status);
  test_multiply(module);
  test_reduce(module);
}

static void test_file(int machine_code) {
  report("version", "%s", kernel_target(machine_code));
  const char* code = read_file(kernel_file(machine_code));
  if (code == NULL) finish(kFaultyImage, "cannot read %s", kernel_file(machine_code));
  test_kernels(code);
  finish(kPassed, "a matrix product and a reduction match the CPU");
}

void probe_machine_code(void) {
  if (gpu->fitting == 0) finish(kSkipped, "this GPU is newer than the image's CUDA");
  if (!has_machine_code()) finish(kSkipped, "this CUDA's NVRTC makes only PTX");
  test_file(1);
}

void probe_ptx(void) {
  setenv("CUDA_CACHE_DISABLE", "1", 1);
  test_file(0);
}
