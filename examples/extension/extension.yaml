# A torch CUDA extension from a local directory. nvcc and g++ stay out of the image.
base: debian:12
cuda: 13.0
gpus: [A100, H100]
pip: [torch, numpy, ./ops]
verify:
  allow: [no-c-compiler]  # It does not use torch.compile.
  run:
    - python -c 'import torch, ops; assert ops.twice(torch.ones(9, device="cuda")).sum() == 18'
