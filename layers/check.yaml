# What `check` knows of particular packages and libraries. Names may hold the shell's wildcards,
# where `*` matches slashes too. A library's name is its soname, and a path starts with a slash.

# The container runtime brings these from the host.
driver_libraries:
  [libcuda.so*, libcudadebugger.so*, libnvidia-*, libnvcuvid.so*, libnvoptix.so*, libnvdla_*]

# The libraries of which an image should have one copy, and what to ask for in a spec to get each.
cuda_libraries:
  libcublas*: cublas
  libcudart.so*: cudart
  libcudnn*: cudnn
  libcufft*: cufft
  libcufile*: cufile
  libcupti.so*: cupti
  libcurand.so*: curand
  libcusolver*: cusolver
  libcusparse.so*: cusparse
  libcusparseLt.so*: nvidia-cusparselt
  libnccl.so*: nvidia-nccl
  libnpp*: npp
  libnvJitLink.so*: nvjitlink
  libnvToolsExt.so*: nvtx
  libnvfatbin.so*: nvfatbin
  libnvjpeg.so*: nvjpeg
  libnvrtc*: nvrtc
  libnvshmem_host.so*: nvidia-nvshmem

# What a library, by name or by path, loads with dlopen once it uses the GPU. auditwheel puts a hash
# in the names of those that it bundles.
dlopens:
  libcudnn.so.9:
    [libcudnn_graph.so.9, libcudnn_ops.so.9, libcudnn_cnn.so.9, libcudnn_adv.so.9,
     libcudnn_heuristic.so.9, libcudnn_engines_precompiled.so.9,
     libcudnn_engines_runtime_compiled.so.9, libcublasLt.so.*]
  libcudnn-*.so.9*: [libcudnn_graph.so.9, libcudnn_ops.so.9, libcudnn_cnn.so.9]
  libcudnn.so.8: &cudnn8 [libcudnn_ops_infer.so.8, libcudnn_cnn_infer.so.8]
  libcudnn-*.so.8*: *cudnn8
  libnvrtc.so.*: [libnvrtc-builtins.so.*]
  libctranslate2*.so.3*: [libcublas.so.11]
  libctranslate2*.so.4*: [libcublas.so.12]
  libtensorflow_framework.so.2: &solvers
    [libcublas.so.*, libcudnn.so.*, libcufft.so.*, libcusolver.so.*, libcusparse.so.*]
  "*/xla_cuda_plugin.so": *solvers
  "*/cupy_backends/cuda/libs/curand.*": [libcurand.so.*]
  "*/cupy_backends/cuda/libs/cusolver.*": [libcusolver.so.*]
  "*/cupy_backends/cuda/libs/cusparse.*": [libcusparse.so.*]
  "*/cupy_backends/cuda/libs/nvrtc.*": [libnvrtc.so.*]

# These packages, and those that require one, load NVIDIA's wheels by path before they need them.
preloaders: [nvidia-*, cuda-toolkit, cuda-pathfinder, jax-cuda*, torch, tensorflow]

# Plug-ins without which their package is of no use on a GPU.
essential:
  - "*/libonnxruntime_providers_cuda.so"
  - "*/libtorch_cuda_linalg.so"
  - "*/xla_cuda_plugin.so"
  - "*/cupy_backends/cuda/libs/nvrtc.*.so"

# Plug-ins for software or hardware that most users lack, variants of which a package picks one,
# and files that nothing loads. They are checked only where another file needs them.
ignored:
  - "*/libonnxruntime_providers_tensorrt.so"
  - "*/libonnxruntime_providers_nv_tensorrt_rtx.so"
  - "*/nvshmem_bootstrap_*"
  - "*/nvshmem_transport_*"
  - "*/libcufile_rdma.so*"
  - "*/cupy*/*cutensor*"
  - "*/cupy_backends/cuda/libs/cusparselt.*"
  - "*/cupy_backends/cuda/libs/cudnn.*"
  - "*/cupy_backends/cuda/libs/nccl.*"
  - "*/conda/lib/libtk*"
  - "*/conda/lib/*/_tkinter*"
  - "*/conda/bin/wish*"
  - "*/torch/bin/*"
  - "*/torch/test/*"
  - "*/triton/backends/*"
  - "*/torio/lib/*_ffmpeg*"
  - "*/torchaudio/lib/*_ffmpeg*"
  - "*/torchaudio/lib/*_sox*"
  - "*/torchcodec/libtorchcodec_*"
  - "*/bitsandbytes/libbitsandbytes_*"
  - "*/numba/np/ufunc/*pool.*"
  - "*/vllm_flash_attn/_vllm_fa3_C.*"
  - "*/vllm/_flashmla*"
  - "*/cv2/qt/plugins/*"
  - "*/lib-dynload/_tkinter.*"
  - "*/debugpy/_vendored/*"
  - "*/stubs/*"
  - "*/compat/*"
  - "*/nsight-*"
  - "*/.cache/*"
  - "*conda*/pkgs/*"

# Libraries that many programs never call: GPUs that they lack code for only give a warning.
incidental_gpu_code: [libcufile*, libcupti*, libcusparseLt*, libnccl*, libnvshmem*, libcheckpoint*]

# Packages that ship .cu files to compile them when they run.
compile_at_run_time:
  [cupy*, cuda-*, deepspeed, flashinfer*, jittor, numba*, nvidia-*, pycuda, pykeops, taichi,
   tensorflow*, torch, triton, warp-lang]

# Packages that overwrite each other with files that do the same work.
interchangeable: [opencv-*]

# `packages` are the names that a framework goes by. A build is for the CPU only if its name is in
# `cpu`, or its `file` has one of `cpu_marks`, unless `plugin` is installed too.
frameworks:
  - packages: [torch]
    file: torch/version.py
    cpu_marks: ["cuda = None", "cuda: Optional[str] = None"]
    id: cpu-torch
    remedy: require a build of `torch` without `+cpu`, and drop the CPU index from `pip.indexes`
  - packages: [jaxlib]
    cpu: [jaxlib]
    plugin: jax-cuda*-plugin
    id: cpu-jax
    remedy: write `jax[cuda{major}]` in `pip`
  - packages: [tensorflow, tensorflow-cpu]
    cpu: [tensorflow-cpu]
    file: tensorflow/python/platform/build_info.py
    cpu_marks: ["'is_cuda_build', False"]
    id: cpu-tensorflow
    remedy: write `tensorflow[and-cuda]` in `pip`, and put `tensorflow-cpu` in `pip.exclude`
  - packages: [onnxruntime, onnxruntime-gpu]
    cpu: [onnxruntime]
    plugin: onnxruntime-gpu
    file: onnxruntime/capi/build_and_package_info.py
    id: cpu-onnxruntime
    # Many packages bring it for a small model, which is meant for the CPU.
    often_on_cpu: true
    remedy: write `onnxruntime-gpu` in `pip`, and put `onnxruntime` in `pip.exclude`
  - packages: [jax-cuda*-plugin, cupy-cuda*]

# The first driver that compiles each version of PTX. Any driver for CUDA 11 compiles older ones.
ptx_drivers:
  {7.0: 450, 7.1: 455, 7.2: 460, 7.3: 465, 7.4: 470, 7.5: 495, 7.6: 510, 7.7: 515, 7.8: 520,
   8.0: 525, 8.1: 530, 8.2: 535, 8.3: 545, 8.4: 550, 8.5: 555, 8.6: 565, 8.7: 570, 8.8: 575,
   9.0: 580, 9.1: 590, 9.2: 595, 9.3: 610, 9.4: 615, 9.5: 620}

# A host with a GPU of this architecture, or a later one, has at least this driver.
gpu_drivers: {80: 450, 89: 520, 100: 570}

debian_packages:
  libEGL.so.1: libegl1
  libGL.so.1: libgl1
  libGLESv2.so.2: libgles2
  libGLU.so.1: libglu1-mesa
  libGLX.so.0: libglx0
  libICE.so.6: libice6
  libOSMesa.so.8: libosmesa6
  libOpenCL.so.1: ocl-icd-libopencl1
  libOpenGL.so.0: libopengl0
  libSM.so.6: libsm6
  libX11-xcb.so.1: libx11-xcb1
  libX11.so.6: libx11-6
  libXcursor.so.1: libxcursor1
  libXext.so.6: libxext6
  libXfixes.so.3: libxfixes3
  libXi.so.6: libxi6
  libXinerama.so.1: libxinerama1
  libXrandr.so.2: libxrandr2
  libXrender.so.1: libxrender1
  libXt.so.6: libxt6
  libXxf86vm.so.1: libxxf86vm1
  libaio.so.1: libaio1
  libasound.so.2: libasound2
  libatomic.so.1: libatomic1
  libblas.so.3: libblas3
  libcairo.so.2: libcairo2
  libcurl.so.4: libcurl4
  libdbus-1.so.3: libdbus-1-3
  libexpat.so.1: libexpat1
  libfontconfig.so.1: libfontconfig1
  libfreetype.so.6: libfreetype6
  libgfortran.so.5: libgfortran5
  libgio-2.0.so.0: libglib2.0-0
  libglib-2.0.so.0: libglib2.0-0
  libgobject-2.0.so.0: libglib2.0-0
  libgomp.so.1: libgomp1
  libgssapi_krb5.so.2: libgssapi-krb5-2
  libgthread-2.0.so.0: libglib2.0-0
  libibverbs.so.1: libibverbs1
  libjpeg.so.62: libjpeg62-turbo
  liblapack.so.3: liblapack3
  libmlx5.so.1: ibverbs-providers
  libmpi.so.40: openmpi-bin
  libnuma.so.1: libnuma1
  libodbc.so.2: libodbc2
  libopenblas.so.0: libopenblas0
  libpng16.so.16: libpng16-16
  libportaudio.so.2: libportaudio2
  libpq.so.5: libpq5
  librdmacm.so.1: librdmacm1
  libsndfile.so.1: libsndfile1
  libssl.so.3: libssl3
  libstdc++.so.6: libstdc++6
  libtbb.so.12: libtbb12
  libusb-1.0.so.0: libusb-1.0-0
  libvulkan.so.1: libvulkan1
  libxcb.so.1: libxcb1
  libxkbcommon.so.0: libxkbcommon0
  libxml2.so.2: libxml2
  libz.so.1: zlib1g
