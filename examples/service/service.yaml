# A small image that runs one program as an ordinary user, on known GPUs.
base: debian:13
cuda:
  version: 12.8
  libraries: [cudart]
gpus: [A100, L4, H100]
driver: 550
packages: [libgomp1]
pip:
  - -r requirements.txt

env: {PYTHONUNBUFFERED: 1}
user: 1000
workdir: /data
entrypoint: [uvicorn]
cmd: [--help]
labels: {org.opencontainers.image.title: service}
