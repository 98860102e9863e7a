# A CMake program with no Python. Of the stage that builds it, only the binary reaches the image.
base: debian:12
cuda: {version: 13.0, libraries: [cudart]}
gpus: [A100, H100]
build:
  packages: [cmake]
  source: .
  run: [cmake -B out, cmake --build out]
  keep: {out/matmul: /usr/local/bin/matmul}
cmd: [matmul]
verify:
  run: [matmul]
