#include <ATen/core/Tensor.h>
#include <c10/cuda/CUDAStream.h>
#include <torch/csrc/utils/pybind.h>

void launch_twice(float* values, int count, cudaStream_t stream);

at::Tensor twice(const at::Tensor& input) {
  TORCH_CHECK(input.is_cuda(), "the tensor must be on the GPU");
  at::Tensor output = input.clone(at::MemoryFormat::Contiguous);
  launch_twice(output.data_ptr<float>(), output.numel(), c10::cuda::getCurrentCUDAStream());
  return output;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) {
  module.def("twice", twice);
}
