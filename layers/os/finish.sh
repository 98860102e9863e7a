#!/bin/sh
# Runs last, after dpkg or rpm.
set -eu

# Some toolkits depend on the driver's libraries, which would hide the host's.
for name in libcuda libnvcuvid libnvidia-encode libnvidia-ml libnvidia-nvvm libnvidia-ptxjitcompiler; do
  for file in /usr/lib64/"$name".so* /usr/lib/*-linux-gnu/"$name".so* \
    /usr/lib/*-linux-gnu/nvidia/*/"$name".so*; do
    if [ -e "$file" ] || [ -L "$file" ]; then
      rm "$file"
      removed=yes
    fi
  done
done
if [ -n "${removed:-}" ]; then ldconfig; fi

# Not every set of NVIDIA's packages makes this link, or tells the loader.
for home in /usr/local/cuda-[0-9]*.*; do
  [ -d "$home/lib64" ] || continue
  [ -e /usr/local/cuda ] || ln -sfn "${home##*/}" /usr/local/cuda
  if ! ldconfig -p | grep -q '=> /usr/local/cuda'; then
    echo /usr/local/cuda/lib64 >/etc/ld.so.conf.d/cudaimg-packages.conf
    ldconfig
  fi
done

rm -rf /var/cache/ldconfig/aux-cache /var/cache/fontconfig/* /var/cache/man/* \
  /var/lib/dbus/machine-id /var/lib/systemd/catalog/database /var/lib/systemd/random-seed
if [ -s /etc/machine-id ]; then : >/etc/machine-id; fi
