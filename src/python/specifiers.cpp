#include "python/specifiers.h"

#include <algorithm>

#include "base/text.h"

namespace cudaimg {

bool allows_python(const std::string& specifiers, const Version& python) {
  const bool exact = python.size() > 2;
  return std::ranges::all_of(split(specifiers, ","), [&](const std::string& specifier) {
    const Strings parts = match(specifier, R"(\s*([<>=!~]*)\s*(\d{1,4}(?:\.\d{1,4})*)(.*))");
    if (parts.empty()) return true;
    const std::string& relation = parts[1];
    const Version bound = Version::leading(parts[2]);
    const Version comparable = bound.first(python.size());
    if (relation == "<") return python < bound;
    if (relation == "<=") return python <= bound;
    if (relation == ">" && exact) return python > bound;
    if (relation.starts_with('>')) return python >= comparable;
    if (relation == "~=")
      return python >= comparable && python.starts_with(comparable.first(bound.size() - 1));
    if (relation != "!=") return python.starts_with(comparable);
    if (exact && !parts[3].starts_with(".*")) return python != bound;
    return bound.size() > python.size() || !python.starts_with(bound);
  });
}

}  // namespace cudaimg
