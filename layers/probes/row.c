#include "row.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static const struct {
  const char* status;
  const char* verdict;
} kWords[] = {
    [kPassed] = {"passed", "passed"},
    [kFaultyImage] = {"failed", "the image is faulty"},
    [kUnsuitableHost] = {"not-run", "this host cannot run the image"},
    [kNoGpu] = {"not-run", "this host has no NVIDIA GPU"},
    [kSkipped] = {"skipped", NULL},
};

int print_as_json;
static Outcome verdict = kPassed;

void set_text(char text[kTextSize], const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, kTextSize, format, arguments);
  va_end(arguments);
}

// The length of the UTF-8 character at `text`; 0 if it is not one.
static int character_size(const unsigned char* text) {
  if (*text < 0x80) return 1;
  if (*text < 0xc2 || *text > 0xf4) return 0;
  const int size = 2 + (*text >= 0xe0) + (*text >= 0xf0);
  unsigned code = *text & (0x7f >> size);
  for (int i = 1; i < size; ++i) {
    if ((text[i] & 0xc0) != 0x80) return 0;
    code = code << 6 | (text[i] & 0x3f);
  }
  const unsigned least[] = {0, 0, 0x80, 0x800, 0x10000};
  return code < least[size] || code > 0x10ffff || code >> 11 == 0xd800 >> 11 ? 0 : size;
}

static void print_member(const char* key, const char* text, const char* after) {
  printf("\"%s\": \"", key);
  for (const unsigned char* at = (const unsigned char*)text; *at != '\0';) {
    const int size = character_size(at);
    if (size == 0 || *at < ' ' || *at == '"' || *at == '\\') {
      printf("\\u%04x", size == 0 ? 0xfffd : *at);
      ++at;
    } else {
      at += fwrite(at, 1, size, stdout) == 0 ? 1 : size;
    }
  }
  printf("\"%s", after);
}

static void print_object(const Row* row, const char* output) {
  putchar('{');
  print_member("probe", row->name, ", ");
  if (row->gpu != kAnyGpu) printf("\"gpu\": %d, ", row->gpu);
  printf("\"seconds\": %.3f, ", row->seconds);
  print_member("status", kWords[row->outcome].status, ", ");
  print_member("version", row->version, ", ");
  print_member("path", row->path, ", ");
  print_member("detail", row->detail, ", ");
  print_member("output", output, "}\n");
}

static void print_line(const Row* row, const char* output) {
  printf("%-8s ", kWords[row->outcome].status);
  printf(row->gpu == kAnyGpu ? "       " : "GPU %-2d ", row->gpu);
  printf("%-12.*s  %s%s%s", (int)strcspn(row->name, "\n"), row->name, row->version,
         *row->version == '\0' ? "" : ": ", row->detail);
  printf(*row->path == '\0' ? "\n" : " (%s)\n", row->path);
  while (*output != '\0') {
    const int length = (int)strcspn(output, "\n");
    printf("    %.*s\n", length, output);
    output += length + (output[length] == '\n');
  }
}

void add_row(const Row* row) {
  if (row->outcome == kAbsent) return;
  const int fine = row->outcome == kPassed || row->outcome == kSkipped;
  if (!fine && (verdict == kPassed || row->outcome < verdict)) verdict = row->outcome;
  (print_as_json ? print_object : print_line)(row, fine ? "" : row->output);
  fflush(stdout);
}

Outcome print_verdict(void) {
  if (print_as_json) {
    printf("{\"exit\": %d}\n", verdict);
  } else {
    puts(kWords[verdict].verdict);
  }
  return verdict;
}
