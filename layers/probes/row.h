// The runner's output: a row for each probe, as a table or as JSON.
#pragma once

// Up to kNoGpu, these are the exit statuses of `cudaimg verify`.
typedef enum {
  kPassed = 0,
  kFaultyImage = 3,
  kUnsuitableHost = 4,
  kNoGpu = 5,
  kSkipped,  // It does not apply here, and the row says why.
  kAbsent,   // The image lacks what it tests. There is no row.
} Outcome;

enum { kAnyGpu = -1, kTextSize = 1024, kOutputSize = 4096 };

typedef struct {
  const char* name;
  int gpu;
  Outcome outcome;
  double seconds;
  char version[kTextSize];
  char path[kTextSize];
  char detail[kTextSize];
  char output[kOutputSize];  // The end of what the probe printed.
} Row;

extern int print_as_json;

// Prints the row, and counts it towards the verdict.
void add_row(const Row* row);

// Prints the worst outcome of all rows, and returns it.
Outcome print_verdict(void);

// Writes to one of a row's texts.
void set_text(char text[kTextSize], const char* format, ...);
