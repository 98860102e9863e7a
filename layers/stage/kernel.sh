#!/bin/sh
# kernel.sh SOURCE PROGRAM: compiles a program against whichever of the image's libraries it uses.
set -eu
libraries=-lcuda
for library in /usr/local/cuda/lib64/lib*.so; do
  name=${library##*/lib}
  case $name in
  cublas.so | cublasLt.so | cudnn.so | cufft.so | curand.so | cusolver.so | cusparse.so | nccl.so | \
    npp*.so | nvjpeg.so | nvrtc.so) libraries="$libraries -l${name%.so}" ;;
  esac
done
# shellcheck disable=SC2086
nvcc -O2 $NVCC_GENCODE -cudart=shared -Xlinker=--as-needed,--strip-all -o "$2" "$1" $libraries
