#include "build/underlay.h"

#include <algorithm>

#include "contents/abridge.h"

namespace cudaimg {
namespace {

/// With a final slash, and through the links that every current system has.
std::string usual_place(std::string path) {
  if (!path.ends_with('/')) path += '/';
  for (const char* merged : {"/bin/", "/sbin/", "/lib/", "/lib64/"}) {
    if (path.starts_with(merged)) return "/usr" + path;
  }
  return path.starts_with("/var/run/") ? path.substr(4) : path;
}

bool overlap(const std::string& a, const std::string& b) {
  return usual_place(a).starts_with(usual_place(b)) || usual_place(b).starts_with(usual_place(a));
}

}  // namespace

void Underlay::add(const LayerGraph::Node& node, const Strings& places, const std::string& shape) {
  parts_.push_back({node, places, shape.empty() ? node.key.str() : shape});
}

void Underlay::add(const LayerGraph::Nodes& nodes, const Strings& places) {
  for (const LayerGraph::Node& node : nodes) add(node, places);
}

Underlay Underlay::near(const Strings& places) const {
  Underlay found(context_);
  std::ranges::copy_if(parts_, std::back_inserter(found.parts_), [&](const Part& part) {
    return std::ranges::find_first_of(part.places, places, overlap) != part.places.end();
  });
  return found;
}

LayerGraph::Nodes Underlay::nodes() const {
  LayerGraph::Nodes all;
  for (const Part& part : parts_) all.push_back(part.node);
  return all;
}

Strings Underlay::keys() const {
  Strings inputs = keys_of(nodes());
  inputs.push_back(context_.base.identity());
  return inputs;
}

Strings Underlay::shapes() const {
  Strings inputs = {context_.base.identity()};
  for (const Part& part : parts_) inputs.push_back(part.shape);
  return inputs;
}

std::vector<Layer> Underlay::layers() const {
  auto upper = std::async(std::launch::async, [&] { return layers_of(nodes()); });
  std::vector<Layer> all = context_.base.layers();
  for (const Layer& layer : upper.get()) all.push_back(layer);
  return all;
}

std::vector<LayerContents> Underlay::contents() const {
  std::vector<LayerContents> all;
  for (const LayerContents& layer : context_.base.contents()) all.push_back(abridged(layer));
  // Only a few are whole at any one time.
  const auto parse = [&](Bytes facts) {
    return context_.workspace.processors().run(
        Slots::kUrgent, [&] { return abridged(LayerContents::parse(facts)); });
  };
  std::ranges::move(contents_of(nodes(), parse), std::back_inserter(all));
  return all;
}

PlacedLayer Underlay::new_layer(size_t threads) const {
  FileTree tree = context_.base.tree();
  for (const LayerContents& layer : contents_of(nodes())) tree.add_layer(layer.entries);
  return {std::move(tree), context_.workspace.cache(), context_.options.compression, threads};
}

Account Underlay::find(const std::string& user) const {
  const std::vector<LayerContents> all = contents();
  return find_account(user, kept_file(all, "etc/passwd"), kept_file(all, "etc/group"));
}

}  // namespace cudaimg
