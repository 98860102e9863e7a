#!/bin/sh
# Makes a libcuda to link to, with every function that cuda.h declares. Each reports that it is a stub.
set -eu
stubs=/usr/local/cuda/lib64/stubs
[ ! -e $stubs/libcuda.so ] || exit 0
mkdir -p $stubs
for stream in "" -DCUDA_API_PER_THREAD_DEFAULT_STREAM; do
  for header in cuda.h cudaProfiler.h; do
    [ ! -e /usr/local/cuda/include/$header ] ||
      gcc -E -P ${stream:+"$stream"} -I/usr/local/cuda/include /usr/local/cuda/include/$header
  done
done | grep -o '\bcu[A-Z][A-Za-z0-9_]* *(' | sort -u | sed 's/.*/int &void) { return 34; }/' |
  gcc -x c -shared -fPIC -Wl,-soname,libcuda.so.1 -o $stubs/libcuda.so -
# Linking to a library that needs the driver looks for this name, as does importing one.
ln -s libcuda.so $stubs/libcuda.so.1
