# TensorFlow, which is built for CUDA 12.
base: debian:12
cuda: 12.8
cudnn: 9
pip: ["tensorflow[and-cuda]"]
