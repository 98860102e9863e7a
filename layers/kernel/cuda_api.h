// The few CUDA calls that the runner makes. Their signatures are the same in every release, and
// the runtime's wheel lacks some of the headers that would declare them.
#pragma once

#include <stddef.h>

// The runtime and the driver give these the same numbers.
enum {
  kOutOfMemory = 2,
  kStubLibrary = 34,
  kDevicesUnavailable = 46,
  kNoDevice = 100,
  kJitCompilerNotFound = 221,
  kUnsupportedPtxVersion = 222,
  kJitCompilationDisabled = 223,
};
enum { kHostToDevice = 1, kDeviceToHost = 2 };
enum { kCapabilityMajor = 75, kCapabilityMinor = 76 };

// From the image's libcudart, which the runner is linked to.
int cudaRuntimeGetVersion(int* version);
int cudaDriverGetVersion(int* version);
int cudaGetDeviceCount(int* count);
int cudaDeviceGetAttribute(int* value, int attribute, int device);
int cudaSetDevice(int device);
int cudaMalloc(void** pointer, size_t size);
int cudaFree(void* pointer);
int cudaMemcpy(void* to, const void* from, size_t size, int direction);
const char* cudaGetErrorName(int status);
const char* cudaGetErrorString(int status);

// From the host's libcuda, which may be absent, so it is opened at run time.
typedef struct {
  int (*get_name)(char* name, int size, int device);
  int (*load_module)(void** module, const void* image);
  int (*get_function)(void** function, void* module, const char* name);
  int (*launch)(void* function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                unsigned block_y, unsigned block_z, unsigned shared_bytes, void* stream,
                void** arguments, void** extra);
} Driver;
