# CuPy, with the libraries that its modules load and the headers that its kernels include.
base: debian:12
cuda:
  version: 13.0
  libraries: [cccl, crt, cublas, cufft, curand, cusolver, cusparse, nvjitlink, nvrtc]
pip: [cupy-cuda13x]
