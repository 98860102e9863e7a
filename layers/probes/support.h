// What the probes share. A call that fails ends the probe's process, so nothing is freed.
#pragma once

#include "cuda_api.h"
#include "probe.h"

// Libraries and programs

// What dlopen's handle points to: the public part of glibc's link_map, whose header tcc cannot
// read.
typedef struct Library {
  size_t address;
  const char* file;
  void* dynamic_section;
  struct Library* next;
} Library;

// The function of a loaded library, with the type that it is declared with.
#define FUNCTION(library, name) ((__typeof__(name)*)symbol(library, #name))

void* symbol(void* library, const char* name);
// The file that a library was loaded from, with links followed.
void find_loaded_path(const Library* library, char path[kTextSize]);
// Searches PATH, and returns whether the program is there.
int find_program(const char* name, char path[kTextSize]);

// Memory

void check_cuda(int status);
void* allocate_on_gpu(size_t size);
void* upload(const void* bytes, size_t size);
// Multiples of 1/16 between -1 and 1. Their products are exact even in TF32.
float* random_values(int count);
// Room for results on the GPU, full of NaNs, which fail unless they are overwritten.
float* blank_values(int count);
// Fails unless the values on the GPU are the expected ones.
void compare(const char* what, const float* on_gpu, const double* expected, int count);

// A matrix product

// No size is a multiple of a tile, so the edges are tested too.
enum { kRows = 150, kInner = 190, kColumns = 170 };

// Row-major matrices on the GPU, and what the CPU finds that c = a * b should be.
typedef struct {
  float* a;
  float* b;
  float* c;
  double* expected;
} Product;

Product make_product(void);
void compare_product(Product product);
