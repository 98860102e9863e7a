# Short names for `base:`, and the images that they stand for. `{}` is the version.
alma: {versions: [8, 9, 10], image: "docker.io/library/almalinux:{}"}
centos: {versions: [7, stream9, stream10], image: "quay.io/centos/centos:{}"}
rocky: {versions: [8, 9, 10], image: "docker.io/rockylinux/rockylinux:{}"}
ubi: {versions: [8, 9, 10], image: "registry.access.redhat.com/ubi{}/ubi:latest"}
ubuntu:
  versions: [16.04, 18.04, 20.04, 22.04, 24.04, 26.04]
  image: "docker.io/library/ubuntu:{}"
