#!/bin/sh
# Runs before dpkg, in a new root or in a base image's.
set -eu

# No package may start a service in an image.
if [ ! -e /usr/sbin/policy-rc.d ]; then
  printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d
  chmod 755 /usr/sbin/policy-rc.d
fi

# Nor is there an init to restart, for which libc6 would wait a second. dpkg's PATH starts here.
mkdir /tmp/bin
ln -s /bin/true /tmp/bin/ischroot

# What is newer than this file was made by the packages' scripts.
touch /tmp/start
