// /opt/cudaimg/verify: runs the test kernels on every visible GPU and compares their results with
// the CPU's. Exits as `cudaimg verify` does.
//
// The build defines ARCHITECTURES, the compute capabilities with machine code in ascending order,
// and GPUS_LISTED, which is 1 if the spec named them.

#include <dlfcn.h>
#include <string.h>
#include <time.h>

#include "cuda_api.h"
#include "read_file.h"

enum { kPassed = 0, kFaultyImage = 3, kUnsuitableHost = 4, kNoGpu = 5 };
enum { kWrongResult = -1 };
enum { kTile = 16, kBlock = 256 };  // As in kernels.cu.
// No size is a multiple of a tile or block, so the kernels' edges are tested too.
enum { kRows = 150, kInner = 190, kColumns = 170, kCount = 1000003 };

static const int kArchitectures[] = {ARCHITECTURES};
static const int kArchitectureCount = sizeof kArchitectures / sizeof kArchitectures[0];

static Driver driver;

static struct {
  float a[kRows][kInner];
  float b[kInner][kColumns];
  unsigned values[kCount];
  float product[kRows][kColumns];
  unsigned total;
} data, *on_gpu;

static double expected_product[kRows][kColumns];
static unsigned expected_total;

static void make_data(void) {
  srand48(time(NULL));
  for (int k = 0; k < kInner; ++k) {
    for (int row = 0; row < kRows; ++row) data.a[row][k] = (float)(2 * drand48() - 1);
    for (int column = 0; column < kColumns; ++column) {
      data.b[k][column] = (float)(2 * drand48() - 1);
      for (int row = 0; row < kRows; ++row) {
        expected_product[row][column] += (double)data.a[row][k] * data.b[k][column];
      }
    }
  }
  for (int i = 0; i < kCount; ++i) {
    data.values[i] = (unsigned)mrand48();
    expected_total += data.values[i];
  }
}

static int launch_kernels(void* module) {
  void* multiply = NULL;
  void* reduce = NULL;
  int status = driver.get_function(&multiply, module, "multiply");
  if (status == 0) status = driver.get_function(&reduce, module, "reduce");
  if (status != 0) return status;

  void* pointers[] = {on_gpu->a, on_gpu->b, on_gpu->product, on_gpu->values, &on_gpu->total};
  int sizes[] = {kRows, kInner, kColumns, kCount};
  void* multiply_arguments[] = {&pointers[0], &pointers[1], &pointers[2],
                                &sizes[0],    &sizes[1],    &sizes[2]};
  void* reduce_arguments[] = {&pointers[3], &pointers[4], &sizes[3]};
  status = driver.launch(multiply, kColumns / kTile + 1, kRows / kTile + 1, 1, kTile, kTile, 1, 0,
                         NULL, multiply_arguments, NULL);
  if (status != 0) return status;
  return driver.launch(reduce, 64, 1, 1, kBlock, 1, 1, 0, NULL, reduce_arguments, NULL);
}

static int compare_results(void) {
  for (int row = 0; row < kRows; ++row) {
    for (int column = 0; column < kColumns; ++column) {
      const double error = data.product[row][column] - expected_product[row][column];
      if (error > -1e-3 && error < 1e-3) continue;
      printf("FAILED: the matrix product at (%d, %d) is %g, not %g\n", row, column,
             data.product[row][column], expected_product[row][column]);
      return kWrongResult;
    }
  }
  if (data.total == expected_total) return 0;
  printf("FAILED: the reduction gives %u, not %u\n", data.total, expected_total);
  return kWrongResult;
}

// Returns 0, a CUDA error or kWrongResult.
static int run_module(const char* image) {
  void* module = NULL;
  memset(data.product, 0xff, sizeof data.product);  // NaNs, which fail unless they are overwritten.
  data.total = 0;
  int status = cudaMalloc((void**)&on_gpu, sizeof data);
  if (status != 0) return status;
  status = cudaMemcpy(on_gpu, &data, sizeof data, kHostToDevice);
  if (status == 0) status = driver.load_module(&module, image);
  if (status == 0) status = launch_kernels(module);
  if (status == 0) status = cudaMemcpy(&data, on_gpu, sizeof data, kDeviceToHost);
  cudaFree(on_gpu);
  return status == 0 ? compare_results() : status;
}

static int is_no_jit(int status) {
  return status == kUnsupportedPtxVersion || status == kJitCompilerNotFound ||
         status == kJitCompilationDisabled;
}

// Runs one file of kernels and prints the outcome. If `optional`, a driver that cannot compile the
// PTX is no failure: an older driver of the same major version still runs machine code.
static int test_code(const char* kind, const char* target, const char* extension, int optional) {
  char path[128];
  snprintf(path, sizeof path, "/opt/cudaimg/kernels/%s.%s", target, extension);
  printf("  %-13s%-13s", kind, target);
  char* image = read_file(path);
  if (image == NULL) {
    printf("FAILED: cannot read %s\n", path);
    return kFaultyImage;
  }
  const int status = run_module(image);
  free(image);
  if (status == kWrongResult) return kFaultyImage;
  if (status == 0) {
    puts("matrix multiply and reduction match the CPU");
    return kPassed;
  }
  const int host = is_no_jit(status) || status == kOutOfMemory || status == kDevicesUnavailable;
  printf("%s: %s (%s)\n", host ? "not run" : "FAILED", cudaGetErrorString(status),
         cudaGetErrorName(status));
  if (optional && is_no_jit(status)) return kPassed;
  return host ? kUnsuitableHost : kFaultyImage;
}

static int worse(int a, int b) {
  return a == kFaultyImage || b == kPassed ? a : b;
}

static int test_gpu(int device) {
  char name[128] = "unknown";
  int major = 0;
  int minor = 0;
  driver.get_name(name, sizeof name, device);
  cudaDeviceGetAttribute(&major, kCapabilityMajor, device);
  cudaDeviceGetAttribute(&minor, kCapabilityMinor, device);
  const int capability = major * 10 + minor;
  printf("GPU %-5d%s (sm_%d)\n", device, name, capability);

  int fitting = 0;
  for (int i = 0; i < kArchitectureCount; ++i) {
    if (kArchitectures[i] / 10 == major && kArchitectures[i] <= capability) {
      fitting = kArchitectures[i];
    }
  }
  if (fitting == 0 && (GPUS_LISTED || capability < kArchitectures[0])) {
    printf("  not run: this GPU is not among the image's gpus:");
    for (int i = 0; i < kArchitectureCount; ++i) printf(" sm_%d", kArchitectures[i]);
    puts("");
    return kUnsuitableHost;
  }
  const int status = cudaSetDevice(device);
  if (status != 0) {
    printf("  not run: %s (%s)\n", cudaGetErrorString(status), cudaGetErrorName(status));
    return kUnsuitableHost;
  }

  char target[32];
  snprintf(target, sizeof target, "sm_%d", fitting);
  const int machine_code = fitting == 0 ? kPassed : test_code("machine code", target, "cubin", 0);
  snprintf(target, sizeof target, "compute_%d", kArchitectures[0]);
  return worse(machine_code, test_code("PTX", target, "ptx", fitting != 0));
}

static void print_versions(void) {
  char release[32] = "unknown";
  FILE* file = fopen("/proc/driver/nvidia/version", "r");
  if (file != NULL) {
    char word[32];
    while (fscanf(file, "%31s", word) == 1) {
      if (strspn(word, "0123456789.") != strlen(word)) continue;
      memcpy(release, word, sizeof release);
      break;
    }
    fclose(file);
  }
  int version = 0;
  cudaDriverGetVersion(&version);
  printf("driver   %s, for CUDA up to %d.%d\n", release, version / 1000, version % 1000 / 10);
  if (cudaRuntimeGetVersion(&version) == 0) {
    printf("CUDA     %d.%d\n", version / 1000, version % 1000 / 10);
  }
}

static void print_libraries(void) {
  FILE* maps = fopen("/proc/self/maps", "r");
  if (maps == NULL) return;
  char line[4096];
  while (fgets(line, sizeof line, maps) != NULL) {
    const char* path = strchr(line, '/');
    if (path == NULL || strstr(line, " r-xp ") == NULL) continue;
    if (strstr(path, "/libcuda") != NULL || strstr(path, "/libnvidia") != NULL) {
      printf("library  %s", path);
    }
  }
  fclose(maps);
}

static int open_driver(void) {
  void* library = dlopen("libcuda.so.1", RTLD_NOW);
  if (library == NULL) return 0;
  *(void**)&driver.get_name = dlsym(library, "cuDeviceGetName");
  *(void**)&driver.load_module = dlsym(library, "cuModuleLoadData");
  *(void**)&driver.get_function = dlsym(library, "cuModuleGetFunction");
  *(void**)&driver.launch = dlsym(library, "cuLaunchKernel");
  return 1;
}

int main(void) {
  setvbuf(stdout, NULL, _IOLBF, 0);
  if (!open_driver()) {
    printf("no NVIDIA driver: %s\n", dlerror());
    return kNoGpu;
  }
  print_versions();
  int count = 0;
  const int status = cudaGetDeviceCount(&count);
  if (status != 0 || count == 0) {
    printf("not run: %s (%s)\n", cudaGetErrorString(status), cudaGetErrorName(status));
    return status == 0 || status == kNoDevice || status == kStubLibrary ? kNoGpu : kUnsuitableHost;
  }
  make_data();
  int outcome = kPassed;
  for (int device = 0; device < count; ++device) outcome = worse(outcome, test_gpu(device));
  print_libraries();
  return outcome;
}
