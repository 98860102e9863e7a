// The test kernels. NVRTC compiles this file, so it includes no headers.

#define TILE 16
#define BLOCK 256

// c = a * b, where a is rows x inner and b is inner x columns. Blocks are TILE x TILE.
extern "C" __global__ void multiply(const float* a, const float* b, float* c, int rows, int inner,
                                    int columns) {
  __shared__ float tile_a[TILE][TILE];
  __shared__ float tile_b[TILE][TILE];
  const int x = threadIdx.x;
  const int y = threadIdx.y;
  const int row = blockIdx.y * TILE + y;
  const int column = blockIdx.x * TILE + x;

  float sum = 0;
  for (int start = 0; start < inner; start += TILE) {
    tile_a[y][x] = row < rows && start + x < inner ? a[row * inner + start + x] : 0;
    tile_b[y][x] = column < columns && start + y < inner ? b[(start + y) * columns + column] : 0;
    __syncthreads();
    for (int k = 0; k < TILE; ++k) sum += tile_a[y][k] * tile_b[k][x];
    __syncthreads();
  }
  if (row < rows && column < columns) c[row * columns + column] = sum;
}

// Adds the values to *total, modulo 2^32. Blocks have BLOCK threads.
extern "C" __global__ void reduce(const unsigned* values, unsigned* total, int count) {
  __shared__ unsigned partial[BLOCK];
  unsigned sum = 0;
  for (int i = blockIdx.x * BLOCK + threadIdx.x; i < count; i += gridDim.x * BLOCK) {
    sum += values[i];
  }
  partial[threadIdx.x] = sum;
  for (int half = BLOCK / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
  }
  if (threadIdx.x == 0) atomicAdd(total, partial[0]);
}
