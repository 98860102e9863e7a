# What cudaimg knows about CUDA. A release newer than the last one here gets that one's rules.

# `driver` is the oldest host driver that runs any release of the major version. `cudnn` is the
# first cuDNN built for it. `suffix` ends the names of the toolkit's wheels. `crt` is the extra that
# has the headers in include/crt, and `compiler` the extras that compiling needs. `runtime` is where
# the libraries come from unless the `pip` packages bring them, and `nvcc` where the compiler does.
majors:
  - {major: 9, driver: 396, cudnn: 7.1, suffix: -cu9, runtime: conda, nvcc: archives}
  - {major: 10, driver: 410, cudnn: 7.3, suffix: -cu10, runtime: conda, nvcc: archives}
  - {major: 11, driver: 450, cudnn: 8.0, suffix: -cu11, runtime: conda, nvcc: archives}
  - {major: 12, driver: 525, cudnn: 8.8, suffix: -cu12, runtime: wheels, nvcc: conda,
     crt: nvcc, compiler: [cccl]}
  - {major: 13, driver: 580, cudnn: 9.12, suffix: "", runtime: wheels, nvcc: wheels,
     crt: crt, compiler: [cccl, crt, nvcc, nvvm, profiler]}

# Before CUDA 11, each release needs a newer driver.
drivers: {10.1: 418, 10.2: 440}
# The last cuDNN, from each of these releases on.
last_cudnn: {9.2: 7.6, 10.1: 8.0, 10.2: 8.7, 11.0: 9.10, 12.0: 99}
# The newest GCC that nvcc accepts, from each of these releases on. Without nvcc, any will do.
gcc: {9.2: 99, 11.4: 10, 11.6: 11, 12.0: 12, 12.4: 13, 12.8: 14, 13.0: 15, 13.4: 16}

# NVIDIA's redistributable archives: the releases that have a whole compiler, and its components.
archives:
  variable: CUDAIMG_NVIDIA_MIRROR
  url: https://developer.download.nvidia.com/compute/cuda/redist
  releases: [11.4.4, 11.5.2, 11.6.2, 11.7.1, 11.8.0]
  compiler: [cuda_cccl, cuda_cudart, cuda_nvcc, cuda_profiler_api]

# conda-forge's packages that hold the libraries of an old CUDA.
conda_runtime: [cudatoolkit, cudnn, libcudnn, libcudnn-dev]

# What conda-forge is asked for, and the packages of its answer that make up the compiler. The wheels
# have the rest. A name also stands for NAME_linux-64 and the like.
conda_request: [cuda-nvcc-impl, cuda-profiler-api]
conda_compiler: [cuda-crt-dev, cuda-crt-tools, cuda-cudart-static, cuda-nvcc-dev, cuda-nvcc-tools,
                 cuda-nvvm-impl, cuda-nvvm-tools, cuda-profiler-api]

# conda-forge's names for the libraries that the wheels provide.
conda_libraries:
  {cuda-cudart: cudart, cuda-cupti: cupti, cuda-nvrtc: nvrtc, cuda-nvtx: nvtx, cudnn: cudnn,
   libcublas: cublas, libcudnn: cudnn, libcufft: cufft, libcufile: cufile, libcurand: curand,
   libcusolver: cusolver, libcusparse: cusparse, libnpp: npp, libnvfatbin: nvfatbin,
   libnvjitlink: nvjitlink, libnvjpeg: nvjpeg}

# The compute capabilities of the discrete GPUs that each release compiles for.
releases:
  - {versions: [9.2], architectures: [30, 35, 37, 50, 52, 60, 61, 70]}
  - {versions: [10.0, 10.1, 10.2], architectures: [30, 35, 37, 50, 52, 60, 61, 70, 75]}
  - {versions: [11.0], architectures: [35, 37, 50, 52, 60, 61, 70, 75, 80]}
  - {versions: [11.1, 11.2, 11.3, 11.4, 11.5, 11.6, 11.7],
     architectures: [35, 37, 50, 52, 60, 61, 70, 75, 80, 86]}
  - {versions: [11.8], architectures: [35, 37, 50, 52, 60, 61, 70, 75, 80, 86, 89, 90]}
  - {versions: [12.0, 12.1, 12.2, 12.3, 12.4, 12.5, 12.6],
     architectures: [50, 52, 60, 61, 70, 75, 80, 86, 89, 90]}
  - {versions: [12.8], architectures: [50, 52, 60, 61, 70, 75, 80, 86, 89, 90, 100, 120]}
  - {versions: [12.9], architectures: [50, 52, 60, 61, 70, 75, 80, 86, 89, 90, 100, 103, 120]}
  - {versions: [13.0, 13.1, 13.2, 13.3], architectures: [75, 80, 86, 89, 90, 100, 103, 120]}
  - {versions: [13.4, 13.5], architectures: [75, 80, 86, 89, 90, 100, 103, 107, 120]}

# The GPUs inside arm64 processors and the first release for each. Only `gpus` asks for them.
integrated: {87: 13.0, 110: 13.0, 121: 12.9}

# This cuDNN dropped the GPUs below this compute capability.
cudnn_cutoff: {version: 9.11, architecture: 75}

# The names in `cuda.libraries`, which are extras of NVIDIA's cuda-toolkit package, and their wheels.
libraries:
  cccl: nvidia-cuda-cccl
  crt: nvidia-cuda-crt
  cublas: nvidia-cublas
  cudart: nvidia-cuda-runtime
  cufft: nvidia-cufft
  cufile: nvidia-cufile
  cupti: nvidia-cuda-cupti
  curand: nvidia-curand
  cusolver: nvidia-cusolver
  cusparse: nvidia-cusparse
  npp: nvidia-npp
  nvfatbin: nvidia-nvfatbin
  nvjitlink: nvidia-nvjitlink
  nvjpeg: nvidia-nvjpeg
  nvrtc: nvidia-cuda-nvrtc
  nvtx: nvidia-nvtx
default_libraries: [cublas, cudart, nvrtc]

# The compiler's parts, which a wheel may bring, and which must then match the toolkit too.
compiler_parts:
  nvcc: nvidia-cuda-nvcc
  nvvm: nvidia-nvvm
  profiler: nvidia-cuda-profiler-api

# Wheels whose names end in -cuNN for every major version.
versioned_wheels: [nvidia-cudnn, nvidia-cusparselt, nvidia-nccl, nvidia-nvshmem]

# Older versions of these carry a CUDA of their own inside the wheel.
constraints: [torch>=1.13]

# If the packages need one of these when CUDA is left open, they must still have it for `cuda:`.
frameworks: [jaxlib, tensorflow, torch]

# Besides the frameworks, an extension is rebuilt when one of these changes.
abi_packages: [numpy]

# The libraries that a source package links to, and does not ask for.
linked_by: {pycuda: curand}

# Each is built for the CUDA of the same release of another package, but does not say so.
companions: {torchaudio: torch}

gpus:
  35: [K20, K40]
  37: [K80]
  50: [M10]
  52: [M40, M60, GTX 970, GTX 980]
  60: [P100]
  61: [P4, P40, GTX 1060, GTX 1070, GTX 1080, GTX 1080 Ti]
  70: [V100, Titan V]
  75: [T4, Titan RTX, RTX 2060, RTX 2070, RTX 2080, RTX 2080 Ti]
  80: [A30, A100, A800]
  86: [A2, A10, A10G, A16, A40, RTX A4000, RTX A5000, RTX A6000, RTX 3060, RTX 3070, RTX 3080, RTX 3090]
  87: [Orin]
  89: [L4, L20, L40, L40S, RTX 6000 Ada, RTX 4060, RTX 4070, RTX 4080, RTX 4090]
  90: [H20, H100, H200, H800, GH200]
  100: [B100, B200, GB200]
  103: [B300, GB300]
  110: [Thor]
  120: [RTX PRO 6000, RTX 5060, RTX 5070, RTX 5080, RTX 5090]
  121: [GB10]
