__global__ void twice(float* values, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) values[i] *= 2;
}

void launch_twice(float* values, int count, cudaStream_t stream) {
  twice<<<count / 256 + 1, 256, 0, stream>>>(values, count);
}
