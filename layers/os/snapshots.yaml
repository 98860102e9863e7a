# The services that keep every package that an archive has had, by the Label of its release files.
# An archive as it was is at URL/ARCHIVE/TIME. The variable replaces the URL.

Debian:
  variable: CUDAIMG_DEBIAN_SNAPSHOTS
  url: &debian https://snapshot.debian.org/archive
  archive: debian
Debian-Security:
  variable: CUDAIMG_DEBIAN_SNAPSHOTS
  url: *debian
  archive: debian-security
Ubuntu:
  variable: CUDAIMG_UBUNTU_SNAPSHOTS
  url: https://snapshot.ubuntu.com
  archive: ubuntu
