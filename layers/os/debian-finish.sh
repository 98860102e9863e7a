#!/bin/sh
# Runs after dpkg. Removes or mends what would differ between two builds.
set -eu

unfinished=$(dpkg --audit)
if [ -n "$unfinished" ]; then
  echo "$unfinished"
  exit 1
fi

# Before 3.11, bytecode depends on the hash seed, and the package scripts ignore PYTHONHASHSEED.
for minor in 8 9 10; do
  [ -x /usr/bin/python3.$minor ] || continue
  find /usr -name "*.cpython-3$minor.pyc" -newer /tmp/start -print -delete |
    sed 's|/__pycache__/\([^/]*\)\.cpython-[0-9]*\.pyc$|/\1.py|' | sort >/tmp/sources
  /usr/bin/python3.$minor -B -m compileall -q -i /tmp/sources
done

# Java's key store dates each certificate. Its checksum covers the well-known password.
store=/etc/ssl/certs/java/cacerts
if [ -n "$(find $store -newer /tmp/start 2>/dev/null)" ]; then
  perl -0777 -pe 'substr($_, -20) = ""; s/.{8}(\x00\x05X\.509)/"\0" x 8 . $1/gse' $store >/tmp/store
  perl -e 'print pack("n*", unpack("C*", "changeit")), "Mighty Aphrodite"' | cat - /tmp/store |
    sha1sum | perl -ne 'print pack("H40", $_)' | cat /tmp/store - >$store
fi

# Debian's and Ubuntu's own CUDA is spread over /usr, and tools look for it in /usr/local/cuda.
set -- /usr/lib/*-linux-gnu/libcudart.so.*
home=/usr/local/cuda
if [ -e "$1" ] && [ ! -L $home ]; then
  mkdir -p $home/bin $home/include $home/lib64
  for name in cublas cudart cufft curand cusolver cusparse npp nvjpeg nvrtc; do
    for file in "${1%/*}/lib$name"*.so*; do
      [ ! -e "$file" ] || ln -sf "$file" $home/lib64/
    done
  done
  [ ! -e "${1%/*}/stubs" ] || ln -sfn "${1%/*}/stubs" $home/lib64/stubs
  # nvcc looks for gcc on PATH. These two choose a release that it accepts.
  for file in /usr/bin/nvcc /usr/lib/nvidia-cuda-toolkit/bin/gcc /usr/lib/nvidia-cuda-toolkit/bin/g++; do
    [ ! -e $file ] || ln -sf $file $home/bin/
  done
fi

# A private key made here would be shared by everyone who pulls the image.
find /etc -newer /tmp/start \( -name 'ssh_host_*_key*' -o -name 'ssl-cert-snakeoil.*' \
  -o -lname ssl-cert-snakeoil.pem \) -delete

rm -f /var/cache/debconf/*-old /var/lib/dpkg/*-old \
  /var/log/dpkg.log /var/log/alternatives.log /var/log/fontconfig.log
find /run /var/tmp -newer /tmp/start ! -type d -delete
