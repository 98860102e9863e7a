# What `cudaimg init` knows about other tools' files.

default_base: debian:12
default_cuda: 12.8

# The oldest g++ of each Debian release, which decides whether an old nvcc works there.
oldest_gcc: {debian:11: 9, debian:12: 11, debian:13: 12}

# Images that only supply conda, whose /opt/conda would be in the way.
conda_images: ['continuumio/.*conda.*', 'condaforge/(mini|mamba)forge.*', 'mambaorg/micromamba.*']

# The CUDA that torch brings from the default index, from each of these releases on. Older ones
# have a CUDA inside their wheel.
torch: {1.13: 11.7, 2.1: 12.1, 2.5: 12.4, 2.7: 12.6, 2.8: 12.8, 2.11: 13.0, 2.15: 13.2}

# What a -runtime image of NVIDIA's has besides NCCL: the package cuda-libraries, and NVTX. Only a
# -devel image has the headers and CUPTI.
runtime_libraries: [cublas, cudart, cufft, cufile, curand, cusolver, cusparse, npp, nvfatbin,
                    nvjitlink, nvjpeg, nvrtc, nvtx]

# The names that TORCH_CUDA_ARCH_LIST allows.
architectures: {Maxwell: [50, 52], Pascal: [60, 61], Volta: [70], Turing: [75], Ampere: [80, 86],
                Ada: [89], Hopper: [90], Blackwell: [100, 120]}

# Packages of other channels that pip knows by another name.
pip_names: {pyg: torch-geometric, pytorch: torch, pytorch-gpu: torch}

# The rest are lists of regular expressions, of which one must match the whole text.

conda_packages:
  # Their version is CUDA's.
  cuda: ['cudatoolkit(-dev)?', 'cuda(-version|-toolkit|-nvcc|-runtime|-compiler|-cudart)?', pytorch-cuda]
  libraries: ['cudatoolkit(-dev)?', 'cuda(-(?!version|python|bindings|core|pathfinder).*)?',
              'lib(cublas|cufft|cufile|curand|cusolver|cusparse|npp|nvfatbin|nvjitlink|nvjpeg)(-dev|-static)?']
  nvcc: [cudatoolkit-dev, 'cuda(-toolkit|-nvcc|-compiler)?']
  need_cuda: [cupy, nccl, pycuda, pytorch, '.*-gpu']
  use_cudnn: [jax, jaxlib, onnxruntime, 'pytorch.*', 'tensorflow.*', 'torch.*']
  # torch and what depends on it, which must come from the same place.
  torch: [accelerate, kornia, lightning, pyg, 'pytorch(-gpu|-lightning)?', timm,
          'torch(audio|data|metrics|text|vision)', xformers]
  needless: [conda, cpuonly, mamba, python_abi, pytorch-mutex, torchtriton]
  # What an exported environment lists only because other packages need it.
  implied: ['_.*', 'lib(?!rosa).*', '.*_linux-64', blas, bzip2, ca-certificates, intel-openmp, 'mkl.*',
            ncurses, openssl, readline, sqlite, tk, tzdata, xz, zlib]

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
  install_conda: ['[^;]*([cC]onda|forge)[^ ;]*\.sh\b[^;]*', '[^;]*micro\.mamba\.pm[^;]*']
  set_up_conda:
    - '(\S*/)?(conda|mamba|micromamba) (clean|config|init|shell|tos|update)\b[^;]*'
    - '(echo .*)?((\S*/)?conda|mamba|micromamba|source) activate\b[^;&]*'
    - '(echo|source|ln|\.) [^;&]*/profile\.d/(conda|mamba)\.sh\b[^;&]*'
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
