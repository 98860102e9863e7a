// Runs a probe in a process of its own, so that a crash or a hang costs one row.
//
// A probe reports on descriptor 3, in lines of a key, a space and a value: `version`, `path`,
// `detail` and, last, `outcome`. An exit without an outcome is a failure, whatever its status.
#pragma once

#include "row.h"

// glibc's headers define __attribute__ away for tcc.
#define NORETURN __attribute((noreturn))

typedef struct {
  const char* name;
  // The only GPU that the probe sees, or kAnyGpu for all.
  int gpu;
  // Either a function, which ends by calling `finish`, or a program and its arguments.
  void (*function)(void);
  const char* const* command;
  // Set for the user's programs, which do not report: an exit status of 0 passes.
  int by_exit_status;
} Probe;

// In seconds, for each probe.
extern double time_limit;

Row run_probe(Probe probe);

// For a probe's own process.

void report(const char* key, const char* format, ...);
NORETURN void finish(Outcome outcome, const char* format, ...);
NORETURN void execute(const char* const* command);
