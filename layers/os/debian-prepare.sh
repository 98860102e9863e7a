#!/bin/sh
# Runs before dpkg, in a new root or in a base image's.
set -eu

# No package may start a service in an image.
if [ ! -e /usr/sbin/policy-rc.d ]; then
  printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d
  chmod 755 /usr/sbin/policy-rc.d
fi

# What is newer than this file was made by the packages' scripts.
touch /tmp/start
