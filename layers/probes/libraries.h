// The probes of NVIDIA's libraries. One that the image lacks ends with kAbsent.
#pragma once

void probe_cublas(void);
void probe_cudnn(void);
void probe_cufft(void);
void probe_nvrtc(void);
// Across all the usable GPUs.
void probe_nccl(void);
