// The few CUDA calls that the probes make. Their signatures are the same in every release, and
// the wheels lack some of the headers that would declare them. Handles are void*, and enums int.
#pragma once

#include <stddef.h>

// The runtime and the driver give these the same numbers.
enum {
  kStubLibrary = 34,
  kNoDeviceBefore101 = 38,  // CUDA 10.1 renumbered the errors.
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
int cudaMemcpy(void* to, const void* from, size_t size, int direction);
const char* cudaGetErrorName(int status);
const char* cudaGetErrorString(int status);

// The rest may be absent, so they are called only through `FUNCTION`.

int cuDeviceGetName(char* name, int size, int device);
int cuModuleLoadData(void** module, const void* image);
int cuModuleGetFunction(void** function, void* module, const char* name);
int cuLaunchKernel(void* function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                   unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                   void* stream, void** arguments, void** extra);

int cublasCreate_v2(void** handle);
int cublasSgemm_v2(void* handle, int transpose_a, int transpose_b, int m, int n, int k,
                   const float* alpha, const float* a, int stride_a, const float* b, int stride_b,
                   const float* beta, float* c, int stride_c);

enum { kCudnnNchw = 0, kCudnnFloat = 0, kCudnnCorrelation = 1, kCudnnPrecomputedGemm = 1 };
int cudnnCreate(void** handle);
int cudnnCreateTensorDescriptor(void** tensor);
int cudnnCreateFilterDescriptor(void** filter);
int cudnnCreateConvolutionDescriptor(void** convolution);
int cudnnSetTensor4dDescriptor(void* tensor, int format, int type, int n, int c, int h, int w);
int cudnnSetFilter4dDescriptor(void* filter, int type, int format, int k, int c, int h, int w);
int cudnnSetConvolution2dDescriptor(void* convolution, int pad_h, int pad_w, int stride_h,
                                    int stride_w, int dilation_h, int dilation_w, int mode,
                                    int type);
int cudnnGetConvolutionForwardWorkspaceSize(void* handle, void* input, void* filter,
                                            void* convolution, void* output, int algorithm,
                                            size_t* size);
int cudnnConvolutionForward(void* handle, const float* alpha, void* input, const void* x,
                            void* filter, const void* w, void* convolution, int algorithm,
                            void* workspace, size_t workspace_size, const float* beta, void* output,
                            void* y);

enum { kCufftRealToComplex = 0x2a, kCufftAllocationFailed = 2 };
int cufftPlan1d(int* plan, int size, int type, int batch);
int cufftExecR2C(int plan, float* input, float* output);

enum { kNcclFloat = 7, kNcclSum = 0, kNcclSystemError = 2 };
int ncclGetVersion(int* version);
int ncclCommInitAll(void** communicators, int count, const int* devices);
int ncclGroupStart(void);
int ncclGroupEnd(void);
int ncclAllReduce(const void* from, void* to, size_t count, int type, int operation,
                  void* communicator, void* stream);
