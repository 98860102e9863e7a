base: debian:12
cuda: 13.0
cudnn: 9
pip: [numpy, cupy-cuda13x]
