#!/bin/sh
# Runs last, after dpkg or rpm.
set -eu

# Not every set of NVIDIA's packages makes this link.
for home in /usr/local/cuda-[0-9]*.*; do
  if [ -d "$home/lib64" ] && [ ! -e /usr/local/cuda ]; then ln -sfn "${home##*/}" /usr/local/cuda; fi
done

rm -rf /var/cache/ldconfig/aux-cache /var/cache/fontconfig/* /var/cache/man/* \
  /var/lib/dbus/machine-id /var/lib/systemd/catalog/database /var/lib/systemd/random-seed
if [ -s /etc/machine-id ]; then : >/etc/machine-id; fi
