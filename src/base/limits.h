#pragma once

#include <fmt/core.h>

#include "base/bytes.h"
#include "base/text.h"

namespace cudaimg {

/// A bound on input, far above real use. docs/security.md lists them.
struct Limit {
  uint64_t most;
  const char* unit = nullptr;  ///< In the plural; null for bytes.
  Exit exit = Exit::failed;

  /// "more than 64 levels of nesting"
  std::string excess() const {
    return "more than " + (unit == nullptr ? human_size(most) : fmt::format("{} {}", most, unit));
  }
  void check(uint64_t amount, std::string_view subject) const {
    if (amount > most)
      throw Error(fmt::format("{} has {}, which is the limit", subject, excess()), {}, exit);
  }
  /// A sink that appends to `all`, and throws before that would pass the limit.
  Sink appending_to(std::string& all, std::string subject) const {
    return [*this, &all, subject = std::move(subject)](Bytes bytes) {
      check(all.size() + bytes.size(), subject);
      all += bytes;
    };
  }
};

namespace limit {

inline constexpr Limit kTextFile{100'000'000, nullptr, Exit::invalid};
inline constexpr Limit kYamlSize{1'000'000, nullptr, Exit::invalid};
inline constexpr Limit kYamlValues{20'000, "values"};
inline constexpr Limit kNesting{64, "levels of nesting"};

inline constexpr Limit kManifestSize{16'000'000};
inline constexpr Limit kLayers{1000, "layers"};

inline constexpr Limit kEntries{2'000'000, "entries"};
inline constexpr Limit kPath{4096, "bytes"};
inline constexpr Limit kAllPaths{500'000'000, "bytes of names"};
inline constexpr Limit kUnpacked{500'000'000'000};
/// What the `ar` format can express.
inline constexpr Limit kDebPart{9'999'999'999};
/// Of a wheel's metadata, script or Python source.
inline constexpr Limit kMemberInMemory{250'000'000};
/// Of a package list, a conda package's file that names its prefix, or a layer's contents.
inline constexpr Limit kListInMemory{2'000'000'000};

}  // namespace limit
}  // namespace cudaimg
