#pragma once

#include <doctest/doctest.h>

#include <ostream>

#include "base/file.h"
#include "base/text.h"
#include "spec/variants.h"

namespace cudaimg {

inline TempPath temporary_directory() {
  TempPath directory(fs::temp_directory_path());
  fs::create_directory(directory.path());
  return directory;
}

inline Spec load_spec(const fs::path& file) {
  return load_variants(file).at(0).specs.at(0);
}

/// What the user would see if `work` fails; empty if it does not.
template <typename Work>
std::string failure_of(Work work) {
  try {
    work();
  } catch (const std::exception& error) {
    return describe(error).text;
  }
  return {};
}

inline void check_contains(const std::string& text, const std::string& part) {
  INFO("wanted `", part, "` in:\n", text);
  CHECK(text.find(part) != std::string::npos);
}

}  // namespace cudaimg
