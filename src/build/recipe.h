#pragma once

#include <set>

#include "base/digest.h"
#include "base/text.h"
#include "store/cache.h"

namespace cudaimg {

/// What a node of the layer graph is made from.
struct Recipe {
  std::string name;
  Digest key;
  Strings inputs;
  /// Whether it is meant to be a layer of the image.
  bool is_layer = false;

  /// The inputs in a form that two builds can be compared by: each digest that they mention, and a
  /// short hash of each other input.
  std::set<std::string> ingredients() const;

  /// Keeps the ingredients, so that `graph` can say later which of them have changed.
  void remember(const Cache& cache) const;
  static std::optional<std::set<std::string>> recall(const Digest& key, const Cache& cache);
};

}  // namespace cudaimg
