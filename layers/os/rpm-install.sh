#!/bin/sh
# Installs the packages in /tmp, whose signatures have been checked, with the base's own rpm.
set -eu

# The files are named in one order, whatever the shell makes of the locale.
LC_ALL=C
rpm --upgrade --nosignature --ignoresize /tmp/*.rpm

# What the database keeps for its running processes would differ between two builds. A reader
# without the right to write needs SQLite's file to exist.
database=$(rpm --eval '%{_dbpath}')
rm -f "$database"/__db.*
if [ -e "$database/rpmdb.sqlite-shm" ]; then : >"$database/rpmdb.sqlite-shm"; fi
