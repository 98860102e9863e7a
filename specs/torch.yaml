# PyTorch, in the newest version that is built for this CUDA.
base: debian:12
cuda: 13.0
cudnn: 9
packages: [gcc, libc6-dev, python3-dev]  # for torch.compile
pip: [torch]
