#include "libraries.h"

#include <dlfcn.h>
#include <glob.h>
#include <string.h>

#include "../kernel/nvrtc_api.h"
#include "../kernel/read_file.h"
#include "gpu.h"
#include "support.h"

// Calls a function of the library under test, and fails unless it returns 0.
#define CALL(name, ...) check(#name, FUNCTION(library, name)(__VA_ARGS__))

static const char* const kDirectories[] = {"/usr/local/cuda/lib64", "/usr/lib/*-linux-gnu",
                                           "/usr/lib64", NULL};
static const float kOne = 1;
static const float kZero = 0;

static void* library;
static char library_path[kTextSize];
static const char* (*name_error)(int);

static void check(const char* call, int status) {
  if (status == 0) return;
  finish(kFaultyImage, "%s: %s (%d)", call, name_error == NULL ? "error" : name_error(status),
         status);
}

// If the image has libNAME, loads it as a program would: by its soname, from wherever the loader
// finds that.
static void open_library(const char* name, const char* error_function) {
  glob_t found = {0};
  for (const char* const* directory = kDirectories; *directory != NULL; ++directory) {
    char pattern[kTextSize];
    set_text(pattern, "%s/lib%s.so.[0-9]*", *directory, name);
    if (glob(pattern, 0, NULL, &found) == 0) break;
  }
  if (found.gl_pathc == 0) finish(kAbsent, "");
  library = dlopen(strrchr(found.gl_pathv[0], '/') + 1, RTLD_LAZY);
  if (library == NULL) finish(kFaultyImage, "%s", dlerror());
  find_loaded_path(library, library_path);
  report("path", "%s", library_path);
  if (error_function != NULL) *(void**)&name_error = dlsym(library, error_function);
}

// Reports the version that a function such as cublasGetProperty gives.
static void report_version(const char* function) {
  int (*get_property)(int, int*) = NULL;
  *(void**)&get_property = symbol(library, function);
  int version[3] = {0};
  for (int i = 0; i < 3; ++i) check(function, get_property(i, &version[i]));
  report("version", "%d.%d.%d", version[0], version[1], version[2]);
}

void probe_cublas(void) {
  open_library("cublas", "cublasGetStatusName");
  report_version("cublasGetProperty");
  const Product product = make_product();
  void* handle = NULL;
  CALL(cublasCreate_v2, &handle);
  // cuBLAS is column-major, so it sees each matrix transposed.
  CALL(cublasSgemm_v2, handle, 0, 0, kColumns, kRows, kInner, &kOne, product.b, kColumns, product.a,
       kInner, &kZero, product.c, kColumns);
  compare_product(product);
  finish(kPassed, "a matrix product matches the CPU");
}

// cuDNN loads its parts only when a call needs them, and one convolution does not need them all.
static void load_cudnn_parts(int major) {
  static const char* const kVersion8[] = {"ops_infer", "ops_train", "cnn_infer", "cnn_train",
                                          "adv_infer", "adv_train", NULL};
  static const char* const kVersion9[] = {
      "graph", "ops", "cnn", "adv", "heuristic", "engines_precompiled", "engines_runtime_compiled",
      NULL};
  if (major != 8 && major != 9) return;
  for (const char* const* part = major == 8 ? kVersion8 : kVersion9; *part != NULL; ++part) {
    char beside[kTextSize];
    set_text(beside, "%.*s/libcudnn_%s.so.%d", (int)(strrchr(library_path, '/') - library_path),
             library_path, *part, major);
    if (dlopen(beside, RTLD_LAZY) == NULL && dlopen(strrchr(beside, '/') + 1, RTLD_LAZY) == NULL) {
      finish(kFaultyImage, "%s", dlerror());
    }
  }
}

enum { kChannels = 4, kSide = 20, kFilters = 8, kWindow = 3, kOutputSide = kSide - kWindow + 1 };
enum { kPixels = kChannels * kSide * kSide, kOutputs = kFilters * kOutputSide * kOutputSide };
enum { kFilterSize = kChannels * kWindow * kWindow };

static double* convolve(const float* image, const float* weights) {
  double* sums = calloc(kOutputs, sizeof *sums);
  for (int i = 0; i < kOutputs; ++i) {
    for (int k = 0; k < kFilterSize; ++k) {
      const int x = i % kOutputSide + k % kWindow;
      const int y = i / kOutputSide % kOutputSide + k / kWindow % kWindow;
      sums[i] += image[(k / (kWindow * kWindow) * kSide + y) * kSide + x] *
                 weights[i / (kOutputSide * kOutputSide) * kFilterSize + k];
    }
  }
  return sums;
}

static void* describe_tensor(int channels, int side) {
  void* tensor = NULL;
  CALL(cudnnCreateTensorDescriptor, &tensor);
  CALL(cudnnSetTensor4dDescriptor, tensor, kCudnnNchw, kCudnnFloat, 1, channels, side, side);
  return tensor;
}

void probe_cudnn(void) {
  open_library("cudnn", "cudnnGetErrorString");
  // Even the call for the version needs a part, so the major comes from the file's name.
  const char* suffix = strstr(strrchr(library_path, '/'), ".so.");
  if (suffix != NULL) load_cudnn_parts(atoi(suffix + strlen(".so.")));
  report_version("cudnnGetProperty");
  const float* image = random_values(kPixels);
  const float* weights = random_values(kFilters * kFilterSize);
  float* result = blank_values(kOutputs);

  void* handle = NULL;
  void* filter = NULL;
  void* convolution = NULL;
  CALL(cudnnCreate, &handle);
  void* input = describe_tensor(kChannels, kSide);
  void* output = describe_tensor(kFilters, kOutputSide);
  CALL(cudnnCreateFilterDescriptor, &filter);
  CALL(cudnnSetFilter4dDescriptor, filter, kCudnnFloat, kCudnnNchw, kFilters, kChannels, kWindow,
       kWindow);
  CALL(cudnnCreateConvolutionDescriptor, &convolution);
  CALL(cudnnSetConvolution2dDescriptor, convolution, 0, 0, 1, 1, 1, 1, kCudnnCorrelation,
       kCudnnFloat);
  size_t size = 0;
  CALL(cudnnGetConvolutionForwardWorkspaceSize, handle, input, filter, convolution, output,
       kCudnnPrecomputedGemm, &size);
  CALL(cudnnConvolutionForward, handle, &kOne, input, upload(image, kPixels * sizeof *image),
       filter, upload(weights, sizeof *weights * kFilters * kFilterSize), convolution,
       kCudnnPrecomputedGemm, allocate_on_gpu(size + 1), size, &kZero, output, result);
  compare("convolution", result, convolve(image, weights), kOutputs);
  finish(kPassed, "a convolution matches the CPU");
}

// With 360 samples, every angle is a whole number of degrees, and the runner needs no libm.
enum { kSamples = 360, kSpectrumSize = 2 * (kSamples / 2 + 1) };

static double* transform(const float* signal) {
  const double cosine = 0.9998476951563913;
  const double sine = 0.01745240643728351;
  double roots[kSamples][2] = {{1, 0}};
  for (int i = 1; i < kSamples; ++i) {
    roots[i][0] = roots[i - 1][0] * cosine + roots[i - 1][1] * sine;
    roots[i][1] = roots[i - 1][1] * cosine - roots[i - 1][0] * sine;
  }
  double* spectrum = calloc(kSpectrumSize, sizeof *spectrum);
  for (int i = 0; i < kSpectrumSize; ++i) {
    for (int t = 0; t < kSamples; ++t)
      spectrum[i] += signal[t] * roots[i / 2 * t % kSamples][i % 2];
  }
  return spectrum;
}

static const char* name_cufft_error(int status) {
  return status == kCufftAllocationFailed ? "CUFFT_ALLOC_FAILED" : "error";
}

void probe_cufft(void) {
  open_library("cufft", NULL);
  name_error = name_cufft_error;
  report_version("cufftGetProperty");
  const float* signal = random_values(kSamples);
  float* spectrum = blank_values(kSpectrumSize);
  int plan = 0;
  CALL(cufftPlan1d, &plan, kSamples, kCufftRealToComplex, 1);
  CALL(cufftExecR2C, plan, upload(signal, kSamples * sizeof *signal), spectrum);
  compare("Fourier transform", spectrum, transform(signal), kSpectrumSize);
  finish(kPassed, "a Fourier transform matches the CPU");
}

static char* result_of(Program program, int (*get_size)(Program, size_t*),
                       int (*get)(Program, char*)) {
  size_t size = 0;
  check("NVRTC", get_size(program, &size));
  char* bytes = calloc(size + 1, 1);
  check("NVRTC", get(program, bytes));
  return bytes;
}
#define RESULT(program, what) \
  result_of(program, FUNCTION(library, what##Size), FUNCTION(library, what))

void probe_nvrtc(void) {
  open_library("nvrtc", "nvrtcGetErrorString");
  int major = 0;
  int minor = 0;
  CALL(nvrtcVersion, &major, &minor);
  report("version", "%d.%d", major, minor);
  const char* source = read_file(HOME "/kernels/kernels.cu");
  if (source == NULL) finish(kFaultyImage, "cannot read " HOME "/kernels/kernels.cu");

  const int machine_code = has_machine_code();
  char target[kTextSize];
  set_text(target, "--gpu-architecture=%s", kernel_target(machine_code));
  const char* options[] = {target};
  Program program = NULL;
  CALL(nvrtcCreateProgram, &program, source, "kernels.cu", 0, NULL, NULL);
  const int status = FUNCTION(library, nvrtcCompileProgram)(program, 1, options);
  puts(RESULT(program, nvrtcGetProgramLog));
  check("nvrtcCompileProgram", status);
  test_kernels(machine_code ? RESULT(program, nvrtcGetCUBIN) : RESULT(program, nvrtcGetPTX));
  finish(kPassed, "freshly compiled kernels match the CPU");
}

void probe_nccl(void) {
  enum { kCount = 1000 };
  setenv("NCCL_DEBUG", "WARN", 0);
  setenv("NCCL_SOCKET_IFNAME", "lo", 0);
  open_library("nccl", "ncclGetErrorString");
  int version = 0;
  CALL(ncclGetVersion, &version);
  report("version", "%d.%d.%d", version / 10000, version / 100 % 100, version % 100);

  int count = 0;
  int devices[kMaxGpus];
  float* inputs[kMaxGpus];
  float* outputs[kMaxGpus];
  double expected[kCount] = {0};
  for (int device = 0; device < host->count; ++device) {
    if (!host->gpus[device].usable) continue;
    check_cuda(cudaSetDevice(device));
    const float* values = random_values(kCount);
    for (int i = 0; i < kCount; ++i) expected[i] += values[i];
    inputs[count] = upload(values, kCount * sizeof *values);
    outputs[count] = blank_values(kCount);
    devices[count++] = device;
  }
  void* ranks[kMaxGpus];
  const int status = FUNCTION(library, ncclCommInitAll)(ranks, count, devices);
  if (status == kNcclSystemError) {
    finish(kUnsuitableHost, "ncclCommInitAll: the system refused; /dev/shm may be too small");
  }
  check("ncclCommInitAll", status);
  check("ncclGroupStart", FUNCTION(library, ncclGroupStart)());
  for (int i = 0; i < count; ++i) {
    CALL(ncclAllReduce, inputs[i], outputs[i], kCount, kNcclFloat, kNcclSum, ranks[i], NULL);
  }
  check("ncclGroupEnd", FUNCTION(library, ncclGroupEnd)());
  for (int i = 0; i < count; ++i) {
    check_cuda(cudaSetDevice(devices[i]));
    compare("all-reduce", outputs[i], expected, kCount);
  }
  finish(kPassed, "an all-reduce on %d GPU%s matches the CPU", count, count == 1 ? "" : "s");
}
