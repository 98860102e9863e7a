# The Debian releases that `base:` knows by a short name.

keyring: /usr/share/keyrings/debian-archive-keyring.gpg

# An archive's address comes from its variable, or else from the host's apt sources. The fallback
# serves hosts that have neither.
archives:
  debian:
    variable: CUDAIMG_DEBIAN_MIRROR
    suites: ["{}", "{}-updates"]
    fallback: http://mirrors.kernel.org/debian
  debian-security:
    variable: CUDAIMG_DEBIAN_SECURITY_MIRROR
    suites: ["{}-security"]
    fallback: http://mirrors.ocf.berkeley.edu/debian-security

# `core` joins the Essential packages in the first installation step, and `packages` follow.
# `python` is added where the spec needs Python.
releases:
  - version: 11
    codename: bullseye
    glibc: 2.31
    python_version: 3.9
    core: [mawk]
    packages: &packages [apt, ca-certificates, netbase, passwd, tzdata]
    python: [python3, python3-distutils]  # pip needs distutils before Python 3.10
  - version: 12
    codename: bookworm
    glibc: 2.36
    python_version: 3.11
    core: [mawk, usr-is-merged]
    packages: *packages
    python: [python3]
  - version: 13
    codename: trixie
    glibc: 2.41
    python_version: 3.13
    core: [mawk]
    packages: *packages
    python: [python3]

# Installed beside python3 on a base image that has no Python, where its archive has them.
python_companions: [ca-certificates, python3-distutils]

# Installed beside g++, in the throwaway stage or for `cuda.nvcc`.
build_tools: [make, ninja-build]

# The release whose C compiler builds the runner for a base that is not Debian.
toolchain_release: 12
toolchain: [libc6, libc6-dev, tcc]
