#pragma once

#include "build/options.h"
#include "lock/lock.h"
#include "spec/spec.h"
#include "store/workspace.h"

namespace cudaimg {

/// What a build would do about one layer.
struct ForecastLayer {
  enum class State {
    cached,
    inherited,  ///< From the base image.
    recorded,   ///< In the lock but not in the cache: a registry may have it.
    build,
  };

  std::string name;
  Digest key;
  State state = State::build;
  std::string reason = {};  ///< Why it would be built.
  std::optional<uint64_t> size = {};
  bool size_is_estimate = true;
  /// The layers that it is made from, as indexes. Those that another of them implies are left out.
  std::vector<size_t> needs = {};
  /// The images that have it, as indexes.
  std::vector<size_t> images = {};
  /// Whether every image with this package has the same blob.
  bool universal = false;

  const char* state_word() const;
  /// "1.5 MB", "~1.5 MB" or "?"
  std::string size_text() const;
  /// The state, or the reason for a build.
  std::string outlook() const;
};

/// The layers of a spec's images, each once and after those that it needs.
struct Forecast {
  std::string name;
  Strings images = {};  ///< Their labels.
  std::vector<ForecastLayer> layers = {};

  /// Builds and downloads no layer.
  void add(const Spec& spec, const Lock& lock, const BuildOptions& options, Workspace& workspace);

  /// Who else has the layer, if anyone does.
  std::string sharing(const ForecastLayer& layer) const;
  std::string summary() const;
};

}  // namespace cudaimg
