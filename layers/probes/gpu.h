// The probes of the driver and of the test kernels.
#pragma once

#include "row.h"

#define HOME "/opt/cudaimg"

enum { kMaxGpus = 64 };

typedef struct {
  char name[128];
  int capability;  // 90 for sm_90.
  int fitting;     // The architecture of the image's machine code for it; 0 if there is none.
  int usable;      // Whether the host let the test kernels run on it.
} Gpu;

typedef struct {
  Row runtime;
  int count;
  Gpu gpus[kMaxGpus];
} Host;

// In memory that all the processes share, since the runner's own never starts CUDA.
extern Host* host;
// The GPU under test.
extern const Gpu* gpu;

// Fills in `host`.
void probe_driver(void);
void probe_nvidia_smi(void);

// Whether the image is meant for this GPU, as a row.
Row describe_gpu(int index);
int has_machine_code(void);
// The file of the test kernels for `gpu`: its machine code, or PTX.
const char* kernel_file(int machine_code);
// NVRTC's name for what that file holds, such as sm_90.
const char* kernel_target(int machine_code);

void probe_machine_code(void);
void probe_ptx(void);
// Runs compiled test kernels, and fails unless they agree with the CPU.
void test_kernels(const char* code);
