#!/bin/sh
# Runs in the new root once the first step's files are extracted, before dpkg has seen any of them.
set -eu

mkdir -p /var/lib/dpkg /etc/apt/apt.conf.d /etc/apt/sources.list.d
: >/var/lib/dpkg/status

# No package may start a service in an image.
printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d
chmod 755 /usr/sbin/policy-rc.d

# Package scripts may call awk before mawk's own script has registered it.
ln -s mawk /usr/bin/awk
