#pragma once

#include <map>

#include "base/text.h"
#include "base/version.h"

namespace cudaimg {

struct DebianArchive {
  std::string name;
  std::string variable;
  Strings suites;  ///< `{}` stands for the codename.
  std::string fallback;
};

struct DebianRelease {
  std::string name;  ///< "debian:12"
  std::string codename;
  Version glibc;
  Version python_version;
  Strings core;
  Strings packages;
  Strings python;
};

/// layers/os/debian.yaml, which explains the fields.
struct DebianRecipe {
  std::string keyring;
  std::vector<DebianArchive> archives;
  std::vector<DebianRelease> releases;
  Strings python_companions;
  Strings build_tools;
  std::string toolchain_release;
  Strings toolchain;

  static const DebianRecipe& get();

  /// By "debian:12" or "debian:bookworm"; null if it is neither.
  const DebianRelease* find(std::string_view name) const;
};

Strings suites_of(const DebianArchive& archive, const DebianRelease& release);

}  // namespace cudaimg
