#pragma once

#include <stdio.h>
#include <stdlib.h>

// The file's bytes followed by a NUL, or NULL. The caller frees them.
static char* read_file(const char* path) {
  FILE* file = fopen(path, "rb");
  if (file == NULL) return NULL;
  fseek(file, 0, SEEK_END);
  const size_t size = (size_t)ftell(file);
  rewind(file);
  char* bytes = calloc(size + 1, 1);
  if (bytes != NULL && fread(bytes, 1, size, file) != size) {
    free(bytes);
    bytes = NULL;
  }
  fclose(file);
  return bytes;
}
