#include "explain/forecast.h"

#include <fmt/core.h>

#include <algorithm>

#include "archive/tar.h"
#include "base/markup.h"
#include "build/assemble.h"
#include "lock/pin_list.h"

namespace cudaimg {
namespace {

using State = ForecastLayer::State;

/// Forecasts the layers of one image.
class Forecaster {
 public:
  Forecaster(const std::vector<Recipe>& recipes, const Lock& lock, const Cache& cache)
      : lock_(lock), cache_(cache) {
    for (const Recipe& recipe : recipes) recipes_[recipe.key.str()] = &recipe;
    for (const auto& [key, record] : lock.layers) {
      if (!recipes_.contains(key.str())) outdated_.emplace(record.name, key);
    }
    for (const auto& [label, pin] : parse_pins(format_pins(lock)))
      pins_[pin.identity] = pin.name + " " + pin.version;
    const auto note_sizes = [&](const auto& pins) {
      for (const auto& [name, pin] : pins) unclaimed_[pin.blob.digest.str()] = pin.blob.size;
    };
    note_sizes(lock.debs.packages);
    note_sizes(lock.conda);
    note_sizes(lock.wheels);
  }

  /// Call for each layer, lowest first. Nothing for one that is known to be empty.
  std::optional<ForecastLayer> forecast(const Recipe& recipe) {
    ForecastLayer layer{.name = recipe.name,
                        .key = recipe.key,
                        .size = claim_packages(recipe),
                        .universal = is_nvidia_library(recipe.name)};
    std::optional<LayerRecord> record = cached_record(recipe.key, cache_);
    if (record) {
      layer.state = State::cached;
    } else if (lock_.layers.contains(recipe.key)) {
      layer.state = State::recorded;
      record = lock_.layers.at(recipe.key);
    } else if (const auto earlier = outdated_.find(recipe.name); earlier != outdated_.end()) {
      layer.reason = reason(recipe, earlier->second);
      layer.size = lock_.layers.at(earlier->second).blob.size;
    } else {
      layer.reason = lock_.layers.empty() ? "not built yet" : "new since the last build";
    }
    if (!record) return layer;
    if (record->diff_id == Digest::of(tar_end())) return std::nullopt;
    layer.size = record->blob.size;
    layer.size_is_estimate = false;
    return layer;
  }

  /// The keys of the layers that a recipe mentions, itself or through tools.
  std::set<Digest> layers_in(const Recipe& recipe) const {
    std::set<Digest> keys;
    for (const std::string& ingredient : recipe.ingredients()) {
      const auto found = recipes_.find(ingredient);
      if (found == recipes_.end()) continue;
      keys.merge(found->second->is_layer ? std::set{found->second->key}
                                         : layers_in(*found->second));
    }
    return keys;
  }

 private:
  /// A package's files are in the lowest layer that mentions it.
  std::optional<uint64_t> claim_packages(const Recipe& recipe) {
    std::optional<uint64_t> size;
    for (const std::string& ingredient : recipe.ingredients()) {
      if (const auto package = unclaimed_.extract(ingredient))
        size = size.value_or(0) + package.mapped();
    }
    return size;
  }

  std::string reason(const Recipe& recipe, const Digest& earlier) const {
    const auto before = Recipe::recall(earlier, cache_);
    Strings packages;
    std::set<const Recipe*> layers;  // Lowest first.
    std::string own;
    for (const std::string& ingredient : recipe.ingredients()) {
      const auto node = recipes_.find(ingredient);
      const bool is_layer = node != recipes_.end() && node->second->is_layer;
      if (before ? before->contains(ingredient)
                 : !is_layer || lock_.layers.contains(node->second->key))
        continue;
      if (is_layer) {
        layers.insert(node->second);
      } else if (node != recipes_.end()) {
        own = fmt::format("the sources or tools of `{}` changed", node->second->name);
      } else if (pins_.contains(ingredient)) {
        packages.push_back(pins_.at(ingredient));
      } else if (own.empty() || ingredient.starts_with("sha256:")) {
        own = own_cause(recipe, ingredient);
      }
    }
    std::ranges::sort(packages);

    if (!packages.empty()) return "now has " + first_few(packages);
    if (!layers.empty()) {
      return fmt::format("follows `{}`{}", (*layers.begin())->name,
                         layers.size() > 1 ? fmt::format(" and {} more", layers.size() - 1) : "");
    }
    return own.empty() ? "its inputs changed" : own;
  }

  static std::string own_cause(const Recipe& recipe, const std::string& ingredient) {
    if (!ingredient.starts_with("sha256:")) return "its settings changed, or cudaimg did";
    if (recipe.name.starts_with("files ")) return "the copied files changed";
    return recipe.name.starts_with("run ") ? "`env` changed" : "what lies below it changed";
  }

  const Lock& lock_;
  const Cache& cache_;
  std::map<std::string, const Recipe*> recipes_;
  /// By name, the keys of the last build's layers that this one would not use.
  std::map<std::string, Digest> outdated_;
  /// By digest: each pin's name and version, and the sizes of the image's packages.
  std::map<std::string, std::string> pins_;
  std::map<std::string, uint64_t> unclaimed_;
};

/// Leaves out each of `needs` that another of them leads to.
std::vector<size_t> direct(const std::set<size_t>& needs,
                           const std::vector<ForecastLayer>& layers) {
  std::vector<size_t> kept;
  std::set<size_t> implied;
  for (size_t i = layers.size(); i-- > 0;) {
    if (needs.contains(i) && !implied.contains(i)) kept.push_back(i);
    if (needs.contains(i) || implied.contains(i))
      implied.insert(layers[i].needs.begin(), layers[i].needs.end());
  }
  return kept;
}

}  // namespace

const char* ForecastLayer::state_word() const {
  return std::array{"cached", "inherited", "recorded", "build"}.at(static_cast<size_t>(state));
}

std::string ForecastLayer::size_text() const {
  return size ? (size_is_estimate ? "~" : "") + human_size(*size) : "?";
}

std::string ForecastLayer::outlook() const {
  if (state == State::inherited) return "from the base image";
  if (state == State::recorded) return "build, unless a registry has it";
  return state == State::cached ? "cached" : "build: " + reason;
}

void Forecast::add(const Spec& spec, const Lock& lock, const BuildOptions& options,
                   Workspace& workspace) {
  const auto place_of = [&](const Digest& key) {
    return static_cast<size_t>(std::ranges::find(layers, key, &ForecastLayer::key) -
                               layers.begin());
  };
  const auto include = [&](const ForecastLayer& layer) {
    const size_t place = place_of(layer.key);
    if (place == layers.size()) layers.push_back(layer);
    if (std::ranges::count(layers[place].images, images.size()) == 0)
      layers[place].images.push_back(images.size());
  };
  const ImagePlan plan = plan_image(spec, lock, options, workspace);
  for (const Layer& layer : plan.inherited)
    include({layer.title(), layer.blob.digest, State::inherited, {}, layer.blob.size, false});
  Forecaster forecaster(plan.recipes, lock, workspace.cache());
  for (const Recipe& recipe : plan.recipes) {
    auto layer = recipe.is_layer ? forecaster.forecast(recipe) : std::nullopt;
    if (!layer) continue;
    std::set<size_t> needs;
    for (const Digest& key : forecaster.layers_in(recipe)) needs.insert(place_of(key));
    layer->needs = direct(needs, layers);
    include(*layer);
  }
  images.push_back(spec.label);
}

std::string Forecast::sharing(const ForecastLayer& layer) const {
  if (images.size() == 1) return layer.universal ? "any image" : "";
  if (layer.images.size() == images.size()) return "all";
  Strings labels;
  for (const size_t image : layer.images) labels.push_back(images[image]);
  return first_few(labels);
}

std::string Forecast::summary() const {
  uint64_t stored = 0;
  uint64_t unshared = 0;
  size_t to_build = 0;
  for (const ForecastLayer& layer : layers) {
    stored += layer.size.value_or(0);
    unshared += layer.size.value_or(0) * layer.images.size();
    if (layer.state == State::build || layer.state == State::recorded) ++to_build;
  }
  const bool estimate = std::ranges::any_of(layers, &ForecastLayer::size_is_estimate);
  const std::string saved = images.size() == 1
                                ? ""
                                : fmt::format("; {} images, which would take {} without sharing",
                                              images.size(), human_size(unshared));
  return fmt::format("{}{} in {} layers, {} to build{}", estimate ? "about " : "",
                     human_size(stored), layers.size(),
                     to_build == 0 ? "none" : std::to_string(to_build), saved);
}

}  // namespace cudaimg
