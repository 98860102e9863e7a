#pragma once

#include <map>
#include <vector>

#include "archive/entry.h"
#include "base/bytes.h"
#include "base/platform.h"
#include "base/text.h"

namespace cudaimg {

/// All the code that one file has for one target.
struct GpuCode {
  int architecture = 0;  ///< 90 for sm_90 and compute_90.
  char suffix = 0;       ///< 'a' for that architecture only, 'f' for its family, or 0.
  int ptx_version = 0;   ///< 87 for PTX ISA 8.7; 0 for machine code.
  uint64_t size = 0;

  /// "sm_90a" or "compute_120"
  std::string str() const;
  bool operator==(const GpuCode&) const = default;
};

/// A program or shared library of a supported platform. What could not be read of it is empty.
struct ElfFacts {
  bool is_program = false;
  std::string soname = {};
  Strings needed = {};
  std::string rpath = {};
  std::string runpath = {};
  std::map<std::string, Strings> needed_versions = {};  ///< By library. Weak ones are left out.
  Strings defined_versions = {};
  std::vector<GpuCode> gpu_code = {};
  Platform platform = {};

  bool operator==(const ElfFacts&) const = default;
};

/// What is known of a layer without its bytes.
struct LayerContents {
  /// Raise it with any change to what is gathered or to how it is stored.
  static constexpr uint32_t kRevision = 3;

  /// In the layer's order, whiteouts included, without times and extended attributes.
  std::vector<Entry> entries;
  std::map<std::string, ElfFacts> binaries;
  /// The few files that scanner.cpp lists, some of them abridged.
  std::map<std::string, std::string> files;

  /// Equal contents give equal bytes.
  std::string serialize() const;
  /// Throws Error if `bytes` is damaged or of another revision.
  static LayerContents parse(Bytes bytes);
};

}  // namespace cudaimg
