#include "support.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void* symbol(void* library, const char* name) {
  void* address = dlsym(library, name);
  if (address == NULL) finish(kFaultyImage, "%s", dlerror());
  return address;
}

void find_loaded_path(const Library* library, char path[kTextSize]) {
  char real[4096];  // PATH_MAX
  set_text(path, "%s", realpath(library->file, real) == NULL ? library->file : real);
}

int find_program(const char* name, char path[kTextSize]) {
  for (const char* rest = getenv("PATH"); rest != NULL && *rest != '\0';) {
    const int length = (int)strcspn(rest, ":");
    set_text(path, "%.*s/%s", length, rest, name);
    if (access(path, X_OK) == 0) return 1;
    rest += length + (rest[length] == ':');
  }
  return 0;
}

void check_cuda(int status) {
  if (status == 0) return;
  finish(kFaultyImage, "%s (%s)", cudaGetErrorString(status), cudaGetErrorName(status));
}

void* allocate_on_gpu(size_t size) {
  void* on_gpu = NULL;
  check_cuda(cudaMalloc(&on_gpu, size));
  return on_gpu;
}

void* upload(const void* bytes, size_t size) {
  void* on_gpu = allocate_on_gpu(size);
  check_cuda(cudaMemcpy(on_gpu, bytes, size, kHostToDevice));
  return on_gpu;
}

float* random_values(int count) {
  float* values = calloc(count, sizeof *values);
  for (int i = 0; i < count; ++i) values[i] = (float)(lrand48() % 33 - 16) / 16;
  return values;
}

float* blank_values(int count) {
  const size_t size = count * sizeof(float);
  return upload(memset(malloc(size), 0xff, size), size);
}

void compare(const char* what, const float* on_gpu, const double* expected, int count) {
  float* values = calloc(count, sizeof *values);
  check_cuda(cudaMemcpy(values, on_gpu, count * sizeof *values, kDeviceToHost));
  for (int i = 0; i < count; ++i) {
    const double error = values[i] - expected[i];
    if (error > -1e-3 && error < 1e-3) continue;
    finish(kFaultyImage, "the %s at %d is %g, not %g", what, i, values[i], expected[i]);
  }
}

Product make_product(void) {
  const float* a = random_values(kRows * kInner);
  const float* b = random_values(kInner * kColumns);
  double* expected = calloc(kRows, kColumns * sizeof *expected);
  for (int row = 0; row < kRows; ++row) {
    for (int k = 0; k < kInner; ++k) {
      const double factor = a[row * kInner + k];
      for (int column = 0; column < kColumns; ++column) {
        expected[row * kColumns + column] += factor * b[k * kColumns + column];
      }
    }
  }
  return (Product){upload(a, sizeof *a * kRows * kInner), upload(b, sizeof *b * kInner * kColumns),
                   blank_values(kRows * kColumns), expected};
}

void compare_product(Product product) {
  compare("matrix product", product.c, product.expected, kRows * kColumns);
}
