# PyCUDA has no wheels, so it is built from its sdist. SourceModule calls nvcc at run time.
base: debian:12
cuda: {version: 13.0, libraries: [cudart], nvcc: true}
pip: [numpy, pycuda]
files:
  - {from: double.py, to: /app/}
workdir: /app
cmd: [python, double.py]
verify:
  run: [python double.py]
