// compile SOURCE TARGET FILE [TARGET FILE]...
//
// Compiles CUDA source with NVRTC: to machine code for a TARGET such as sm_90, and to PTX for one
// such as compute_75.

#include <string.h>

#include "nvrtc_api.h"
#include "read_file.h"

static void check(int status) {
  if (status == 0) return;
  fprintf(stderr, "%s\n", nvrtcGetErrorString(status));
  exit(1);
}

// Writes one of a program's results. Text comes with a final NUL, which is left out.
static void write_result(Program program, int (*get_size)(Program, size_t*),
                         int (*get)(Program, char*), int is_text, FILE* file) {
  size_t size = 0;
  check(get_size(program, &size));
  char* bytes = malloc(size);
  check(get(program, bytes));
  if (is_text) --size;
  if (file == NULL || fwrite(bytes, 1, size, file) != size || fflush(file) != 0) {
    perror("cannot write the compiler's output");
    exit(1);
  }
  free(bytes);
}

int main(int argc, char** argv) {
  char* source = read_file(argv[1]);
  for (int i = 2; i + 1 < argc; i += 2) {
    char target[64];
    snprintf(target, sizeof target, "--gpu-architecture=%s", argv[i]);
    const char* options[] = {target};
    Program program = NULL;
    check(nvrtcCreateProgram(&program, source, "kernels.cu", 0, NULL, NULL));
    const int status = nvrtcCompileProgram(program, 1, options);
    write_result(program, nvrtcGetProgramLogSize, nvrtcGetProgramLog, 1, stderr);
    check(status);

    FILE* file = fopen(argv[i + 1], "wb");
    if (strncmp(argv[i], "sm_", 3) == 0) {
#if MACHINE_CODE
      write_result(program, nvrtcGetCUBINSize, nvrtcGetCUBIN, 0, file);
#endif
    } else {
      write_result(program, nvrtcGetPTXSize, nvrtcGetPTX, 1, file);
    }
    fclose(file);
    check(nvrtcDestroyProgram(&program));
  }
  free(source);
  return 0;
}
