// Stands in for the driver and, preloaded, for the runtime. It computes on the CPU.
//
// Each entry of CUDA_VISIBLE_DEVICES is a GPU of that name. `sm50` in an entry sets the
// architecture, which is otherwise sm_90, and the words that `is` tests for set its faults.

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// The entry for a device; empty if there is none.
static const char* entry(int device) {
  static char name[100];
  const char* list = getenv("CUDA_VISIBLE_DEVICES");
  if (list == NULL) list = "0";
  for (; device > 0 && *list != '\0'; ++list) device -= *list == ',';
  snprintf(name, sizeof name, "%.*s", (int)strcspn(list, ","), list);
  return name;
}

static int is(const char* fault) {
  return strstr(entry(0), fault) != NULL;
}

int cudaDriverGetVersion(int* version) {
  *version = 13020;
  return 0;
}

int cudaRuntimeGetVersion(int* version) {
  *version = 13000;
  return 0;
}

int cudaGetDeviceCount(int* count) {
  for (*count = 0; *entry(*count) != '\0';) ++*count;
  return *count == 0 ? 100 : 0;
}

int cuDeviceGetName(char* name, int size, int device) {
  snprintf(name, size, "Fake %s", entry(device));
  return 0;
}

int cudaDeviceGetAttribute(int* value, int attribute, int device) {
  const char* named = strstr(entry(device), "sm");
  const int capability = named == NULL ? 90 : atoi(named + 2);
  *value = attribute == 75 ? capability / 10 : capability % 10;
  return 0;
}

int cudaSetDevice(int device) {
  return strstr(entry(device), "busy") == NULL ? 0 : 46;
}

int cuInit(unsigned flags) {
  return (int)flags;
}

int cuDriverGetVersion(int* version) __attribute__((alias("cudaDriverGetVersion")));
int cuDeviceGetCount(int* count) __attribute__((alias("cudaGetDeviceCount")));
int cuDeviceGetAttribute(int* value, int attribute, int device)
    __attribute__((alias("cudaDeviceGetAttribute")));

int cudaMalloc(void** pointer, size_t size) {
  *pointer = malloc(size);
  return is("full") ? 2 : 0;
}

int cudaMemcpy(void* to, const void* from, size_t size) {
  memcpy(to, from, size);
  return 0;
}

int cuModuleLoadData(void** module, const char* code) {
  const int ptx = *code != 0x7f;
  *module = NULL;
  if (ptx && is("crash")) raise(SIGSEGV);
  if (ptx && is("hang")) pause();
  if (ptx && is("quit")) exit(0);
  if (is("bare")) return 209;
  return ptx && is("old") ? 222 : 0;
}

int cuModuleGetFunction(const void** function, const void* module, const char* name) {
  (void)module;
  *function = name;
  return 0;
}

static void multiply(const float* a, const float* b, float* c, int rows, int inner, int columns) {
  const float error = (float)is("wrong");
  for (int i = 0; i < rows * columns; ++i) {
    c[i] = error;
    for (int k = 0; k < inner; ++k)
      c[i] += a[i / columns * inner + k] * b[k * columns + i % columns];
  }
}

// NOLINTBEGIN(misc-unused-parameters, clang-diagnostic-unused-parameter)
int cuLaunchKernel(const char* name, int grid_x, int grid_y, int grid_z, int block_x, int block_y,
                   int block_z, int shared, void* stream, void** arguments) {
  // NOLINTEND(misc-unused-parameters, clang-diagnostic-unused-parameter)
  void*** pointers = (void***)arguments;
  int** numbers = (int**)arguments;
  if (strcmp(name, "multiply") == 0) {
    multiply(*pointers[0], *pointers[1], *pointers[2], *numbers[3], *numbers[4], *numbers[5]);
  } else {
    for (int i = 0; i < *numbers[2]; ++i) *(unsigned*)*pointers[1] += ((unsigned*)*pointers[0])[i];
  }
  return 0;
}
