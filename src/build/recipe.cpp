#include "build/recipe.h"

namespace cudaimg {
namespace {

Digest memory_of(const Digest& key) {
  return Digest::of_list({"ingredients", key.str()});
}

}  // namespace

std::set<std::string> Recipe::ingredients() const {
  constexpr std::string_view kPrefix = "sha256:";
  std::set<std::string> found;
  for (const std::string& input : inputs) {
    size_t at = input.find(kPrefix);
    if (at == std::string::npos) found.insert(Digest::of(input).hex().substr(0, 12));
    for (; at != std::string::npos; at = input.find(kPrefix, at + 1))
      found.emplace(cut(input.substr(at, key.str().size()), '\n').first);
  }
  return found;
}

void Recipe::remember(const Cache& cache) const {
  const std::set<std::string> all = ingredients();
  cache.add_record(memory_of(key), join({all.begin(), all.end()}, "\n"));
}

std::optional<std::set<std::string>> Recipe::recall(const Digest& key, const Cache& cache) {
  const auto text = cache.record(memory_of(key));
  if (!text) return std::nullopt;
  const Strings lines = split(*text, "\n");
  return std::set(lines.begin(), lines.end());
}

}  // namespace cudaimg
