#!/bin/sh
# Runs in the new root after dpkg. Removes what would differ between two builds.
set -eu

unfinished=$(dpkg --audit)
if [ -n "$unfinished" ]; then
  echo "$unfinished"
  exit 1
fi

# Before 3.11, bytecode depends on the hash seed, and the package scripts ignore PYTHONHASHSEED.
if [ -x /usr/bin/python3.9 ]; then
  find /usr -name '*.cpython-39.pyc' -print -delete |
    sed 's|/__pycache__/\([^/]*\)\.cpython-39\.pyc$|/\1.py|' | sort |
    /usr/bin/python3.9 -B -m compileall -q -i -
fi

rm -rf /var/cache/ldconfig/aux-cache /var/cache/fontconfig/* /var/cache/man/* \
  /var/cache/debconf/*-old /var/lib/dpkg/*-old /var/lib/dbus/machine-id \
  /var/lib/systemd/catalog/database /var/lib/systemd/random-seed \
  /var/log/dpkg.log /var/log/alternatives.log /var/log/fontconfig.log

# A private key made here would be shared by everyone who pulls the image.
rm -f /etc/ssh/ssh_host_*_key /etc/ssh/ssh_host_*_key.pub
if [ -e /etc/ssl/private/ssl-cert-snakeoil.key ]; then
  find /etc/ssl/certs -lname ssl-cert-snakeoil.pem -delete
  rm /etc/ssl/private/ssl-cert-snakeoil.key /etc/ssl/certs/ssl-cert-snakeoil.pem
fi

if [ -e /etc/machine-id ]; then : >/etc/machine-id; fi
find /run /var/tmp -mindepth 1 ! -type d -delete
