// Multiplies two matrices on the GPU, and compares the result with the CPU's.

#include <cstdio>

constexpr int kSize = 256;
constexpr int kBlock = 16;

struct Matrices {
  float a[kSize][kSize];
  float b[kSize][kSize];
  float product[kSize][kSize];
};

__host__ __device__ float element(const Matrices& m, int row, int column) {
  float sum = 0;
  for (int k = 0; k < kSize; ++k) sum += m.a[row][k] * m.b[k][column];
  return sum;
}

__global__ void multiply(Matrices* m) {
  const int row = blockIdx.y * kBlock + threadIdx.y;
  const int column = blockIdx.x * kBlock + threadIdx.x;
  m->product[row][column] = element(*m, row, column);
}

int main() {
  static Matrices m;
  for (int i = 0; i < kSize * kSize; ++i) {
    m.a[i / kSize][i % kSize] = i % 7;  // Small whole numbers, so the sums are exact.
    m.b[i / kSize][i % kSize] = i % 5;
  }
  Matrices* on_gpu = nullptr;
  cudaMalloc(&on_gpu, sizeof m);
  cudaMemcpy(on_gpu, &m, sizeof m, cudaMemcpyHostToDevice);
  multiply<<<dim3(kSize / kBlock, kSize / kBlock), dim3(kBlock, kBlock)>>>(on_gpu);
  cudaMemcpy(&m, on_gpu, sizeof m, cudaMemcpyDeviceToHost);
  if (const cudaError_t error = cudaGetLastError(); error != cudaSuccess) {
    std::printf("CUDA failed: %s\n", cudaGetErrorString(error));
    return 1;
  }
  int wrong = 0;
  for (int i = 0; i < kSize * kSize; ++i) {
    wrong += m.product[i / kSize][i % kSize] != element(m, i / kSize, i % kSize);
  }
  std::printf("%d of %d elements differ from the CPU's\n", wrong, kSize * kSize);
  return wrong != 0;
}
