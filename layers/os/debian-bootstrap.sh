#!/bin/sh
# Runs in a new root once the first step's files are extracted, before dpkg has seen any of them.
set -eu

mkdir -p /var/lib/dpkg
: >/var/lib/dpkg/status
install -D -m 644 /tmp/debian.sources /etc/apt/sources.list.d/debian.sources

# Package scripts may call awk before mawk's own script has registered it.
ln -s mawk /usr/bin/awk
