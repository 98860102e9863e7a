// NVRTC's calls, which are the same in every release.
#pragma once

#include <stddef.h>

typedef struct Program* Program;
int nvrtcVersion(int*, int*);
int nvrtcCreateProgram(Program*, const char*, const char*, int, const char**, const char**);
int nvrtcCompileProgram(Program, int, const char**);
int nvrtcDestroyProgram(Program*);
int nvrtcGetProgramLogSize(Program, size_t*);
int nvrtcGetProgramLog(Program, char*);
int nvrtcGetCUBINSize(Program, size_t*);
int nvrtcGetCUBIN(Program, char*);
int nvrtcGetPTXSize(Program, size_t*);
int nvrtcGetPTX(Program, char*);
const char* nvrtcGetErrorString(int);
