#pragma once

#include "build/graph.h"
#include "build/options.h"
#include "check/finding.h"
#include "lock/lock.h"
#include "spec/spec.h"
#include "store/workspace.h"

namespace cudaimg {

struct AssembledImage {
  StoredImage stored;
  /// The graph's results by key, the empty ones too.
  std::map<Digest, BuiltLayer> built;
  std::vector<Digest> order;  ///< Those keys, lowest layer first.
  size_t reused_layers = 0;
  Findings findings;
};

struct ImagePlan {
  std::vector<Layer> inherited;
  std::vector<Recipe> recipes;
};

/// What `assemble` would start from. Nothing is built.
ImagePlan plan_image(const Spec& spec, const Lock& lock, const BuildOptions& options,
                     Workspace& workspace);

/// An image to make.
struct ImageOrder {
  const Spec& spec;
  const Lock& lock;
  const BuildOptions& options;
  LayerExchange& exchange;
};

/// Makes the images in one graph, and so each common layer once. They have one compression. Their
/// layers are in the cache, or still where an exchange found them.
std::vector<AssembledImage> assemble(const std::vector<ImageOrder>& orders, Workspace& workspace);

}  // namespace cudaimg
