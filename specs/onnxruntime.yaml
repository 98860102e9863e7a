# ONNX Runtime with its CUDA provider. Do not add `onnxruntime`, which would overwrite it.
base: debian:12
cuda: 13.0
cudnn: 9
pip: ["onnxruntime-gpu[cuda,cudnn]"]
