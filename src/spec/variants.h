#pragma once

#include "spec/spec.h"

namespace cudaimg {

/// One combination of a spec's `matrix`; or the whole spec, without a name, if it has none.
struct Variant {
  std::string name;                           ///< A valid tag.
  std::map<std::string, std::string> values;  ///< By axis, as typed.
  std::vector<Spec> specs;                    ///< One for each platform.

  /// Replaces `{variant}`, and `{AXIS}` with the value as a tag can hold it.
  std::string expand(std::string text) const;
};
using Variants = std::vector<Variant>;

/// Reads a spec file. Throws InvalidInput, which points at the line.
Variants load_variants(const fs::path& file);

/// `--variant` and `--platform`. An empty list takes all.
struct Selection {
  Strings variants = {};
  std::vector<Platform> platforms = {};
};

/// Throws InvalidInput for a name or a platform that the spec does not have.
Variants selected(Variants variants, const Selection& selection);

}  // namespace cudaimg
