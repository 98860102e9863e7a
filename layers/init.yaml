# What `cudaimg init` knows about other tools' files.

default_base: debian:12
default_cuda: 12.8

# The bases that may be chosen beside Debian's releases, and their Pythons.
bases: {ubuntu:20.04: 3.8, ubuntu:22.04: 3.10, ubuntu:24.04: 3.12}

# The CUDA that each release of torch brings from the default index.
torch: {1.13: 11.7, 2.0: 11.7, 2.1: 12.1, 2.2: 12.1, 2.3: 12.1, 2.4: 12.1, 2.5: 12.4, 2.6: 12.4,
        2.7: 12.6, 2.8: 12.8, 2.9: 12.8, 2.10: 12.8, 2.11: 13.0}

# The names that TORCH_CUDA_ARCH_LIST allows.
architectures: {Maxwell: [50, 52], Pascal: [60, 61], Volta: [70], Turing: [75], Ampere: [80, 86],
                Ada: [89], Hopper: [90], Blackwell: [100, 120]}

# conda packages that pip knows by another name.
conda_names:
  cupy: cupy-cuda12x
  matplotlib-base: matplotlib
  msgpack-python: msgpack
  opencv: opencv-python-headless
  py-opencv: opencv-python-headless
  pytables: tables
  python-graphviz: graphviz
  pytorch: torch
  pytorch-gpu: torch
  tensorflow-gpu: tensorflow[and-cuda]

# The rest are lists of regular expressions, of which one must match the whole text.

conda_packages:
  cuda: ['cudatoolkit(-dev)?', 'cuda(-version|-toolkit|-nvcc|-runtime|-compiler)?', pytorch-cuda]
  nvcc: [cudatoolkit-dev, 'cuda(-toolkit|-nvcc|-compiler)?']
  # Debian has these under the same name.
  os: [aria2, curl, ffmpeg, git, git-lfs, graphviz, hmmer, kalign, make, pandoc, sox, unzip, wget]
  native: ['_.*', 'lib(?!rosa).*', '.*_linux-64', '.*-mutex', '(c|cxx|fortran)-compiler', 'cuda-(?!python).*',
           blas, bzip2, ca-certificates, compilers, conda, cpuonly, gcc, gxx, 'mkl.*', nccl, ncurses, nodejs,
           openssl, python_abi, readline, sqlite, tk, xz, zlib]

python_packages:
  need_cuda: [numba, onnxruntime-gpu, ctranslate2, faster-whisper, pycuda, nvcc4jupyter]
  need_cudnn: [onnxruntime-gpu, ctranslate2, faster-whisper]
  need_nvcc: [deepspeed, nvcc4jupyter, pycuda]
  bring_torch: [torch, torchaudio, torchvision]

os_packages:
  python: ['python(3(\.\d+)?)?(-(pip|venv|distutils|setuptools|wheel|full|minimal))?', python-is-python3]
  cuda: ['cuda(-.*)?', 'lib(cudnn|nccl|cublas|cufft|curand|cusolver|cusparse|npp|nvinfer).*',
         'nvidia-(cuda|driver|utils).*']
  nvcc: ['cuda-(nvcc|toolkit|compiler|minimal-build).*', nvidia-cuda-toolkit]
  # Source packages are built with a supplied compiler, so only steps need these.
  compilers: [build-essential, python3-dev]

variables:
  needless: [DEBIAN_FRONTEND, FORCE_CUDA, VIRTUAL_ENV, 'UV_(LINK_MODE|COMPILE_BYTECODE|HTTP_TIMEOUT)',
             'PIP_(NO_CACHE_DIR|DISABLE_PIP_VERSION_CHECK|ROOT_USER_ACTION|BREAK_SYSTEM_PACKAGES)']
  gpus: [TORCH_CUDA_ARCH_LIST, CUDAARCHS]
  indexes: ['(PIP|UV)_(EXTRA_)?INDEX_URL']
  for_builds: ['CMAKE_\w+', '(C|CXX|CPP|LD|NVCC_\w*)FLAGS', MAX_JOBS, NVCC_THREADS, '\w+_CUDA_ARCH\w*']

commands:
  needless:
    - 'apt(-get)?( -\S+)* (update|upgrade|dist-upgrade|clean|autoclean|autoremove)( -\S+| all)*'
    - '(yum|dnf)( -\S+)* (update|upgrade|clean|makecache)( -\S+| all)*'
    - 'rm( -\S+)*( (/var/(lib/apt|cache)|(/root|~)/\.cache|/tmp/\*|/var/tmp/\*)\S*)+'
    - 'find /var/(cache|lib/apt)\S* [^;|]*-delete'
    - 'pip3? cache purge'
    - '(python[\d.]*( -m pip)?|pip3?) --version'
    - 'ldconfig /usr/local/cuda.*/compat/?'
    - '[^;]*\| *debconf-set-selections'
    # Ways to get a Python and its pip.
    - '[^;]*(get-pip\.py|-m ensurepip|ppa:deadsnakes)[^;]*'
    - '(ln|update-alternatives) [^;]*\b(python|pip)[\d.]*(-config)?( \d+)?'
    - '(source|\.) \S*/activate'
    # Repairs to NVIDIA's apt source, which the base does not have.
    - '(apt-key|rm|wget|curl|dpkg) [^;]*(7fa2af80|3bf863cc|cuda-keyring|/cuda\.list|/nvidia-ml\.list)[^;]*'
  conda:
    - '[^;]*([cC]onda|forge)[^ ;]*\.sh\b[^;]*'
    - '(\S*/)?(conda|mamba|micromamba) (activate|clean|config|init|update)\b[^;]*'
  # These are tried on each line of a step.
  network:
    - '.*\b(curl|wget|add-apt-repository|apt-key|npm|npx|yarn|cargo|rustup|gdown)\b.*'
    - '.*\b(apt|apt-get|yum|dnf|pip[\d.]*|pipx|poetry|pdm|conda|mamba|mim|gem|go|setup\.py)\b.* (install|update|wheel|download|develop|get)\b.*'
    - '.*\b(git\b.* (clone|fetch|pull|submodule|lfs)|uv (sync|run|python|tool))\b.*'
    - '.*(download|from_pretrained|load_model|pretrained=True|torch\.hub).*'
  compile:
    - '.*\b(nvcc|make|cmake|ninja|gcc|cargo|bazel|setup\.py)( .*)?'
    - '.*(g\+\+ |\./configure|\b(build|compile|make)\w*\.sh|\bpip[\d.]* (install|wheel)).*'
  add_repository: ['(?!rm ).*(add-apt-repository.*(ppa:|deb )|sources\.list\.d/).*']
