#include "explain/difference.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "archive/tar.h"
#include "cuda/verifier.h"
#include "lock/pin_list.h"
#include "oci/descriptor.h"
#include "oci/layer_files.h"

namespace cudaimg {
namespace {

/// The layers that `others` lacks, each once.
std::vector<Layer> only_in(const std::vector<Layer>& layers, const std::vector<Layer>& others) {
  std::set<Digest> seen;
  for (const Layer& layer : others) seen.insert(layer.blob.digest);
  std::vector<Layer> own;
  std::ranges::copy_if(layers, std::back_inserter(own),
                       [&](const Layer& layer) { return seen.insert(layer.blob.digest).second; });
  return own;
}

std::map<std::string, Blob> by_name(const std::vector<Layer>& layers) {
  std::map<std::string, Blob> blobs;
  for (const Layer& layer : layers) {
    std::string name = layer.title();
    for (int copy = 2; blobs.contains(name); ++copy)
      name = fmt::format("{} ({})", layer.title(), copy);
    blobs.emplace(name, layer.blob);
  }
  return blobs;
}

/// A file's size and whatever else tells it from `other`.
std::string describe_file(const LayerFile& file, const LayerFile& other) {
  const Entry& entry = file.entry;
  std::string text = entry.type == EntryType::directory ? "a directory" : human_size(entry.size);
  if (!entry.target.empty()) text = "a link to " + entry.target;
  if (name_of(entry.path).starts_with(kWhiteout)) text = "a deletion";
  const std::string_view what = difference(file, other);
  if (what == "content") return fmt::format("{}, sha256 {:.12}", text, file.content.hex());
  if (what == "mode") return fmt::format("{}, mode {:o}", text, entry.mode);
  if (what == "owner")
    return fmt::format("{}, owner {}:{}", text, entry.owner.uid, entry.owner.gid);
  return text;
}

bool is_same(const LayerFile& a, const LayerFile& b) {
  return difference(a, b).empty();
}

/// The topmost of each, by absolute path.
LayerFiles files_of(const std::vector<Layer>& layers, Workspace& workspace) {
  std::vector<LayerFiles> each(layers.size());
  parallel_for(layers.size(), layers.size(), [&](size_t i) {
    with_context(fmt::format("cannot read `{}`", layers[i].title()), [&] {
      layers[i].file();  // A download needs no processor.
      each[i] =
          workspace.processors().run(layers[i].blob.size, [&] { return files_in(layers[i]); });
    });
  });
  LayerFiles all;
  for (const LayerFiles& files : each) {
    for (const auto& [path, file] : files) all.insert_or_assign("/" + path, file);
  }
  return all;
}

uint64_t size_of(const std::vector<Layer>& layers) {
  uint64_t size = 0;
  for (const Layer& layer : layers) size += layer.blob.size;
  return size;
}

Difference compare_pair(const std::string& label, const DiffSide& before, const DiffSide& after,
                        bool files, Workspace& workspace) {
  Difference difference{label};
  if (before.pins && after.pins) difference.packages = compare_pins(*before.pins, *after.pins);
  if (before.settings && after.settings) {
    difference.settings = changes_between(*before.settings, *after.settings,
                                          [](const std::string& text, auto&) { return text; });
  }
  const auto recorded = [&](const DiffSide& side, const DiffSide& other) {
    // A lock does not record the layers of its base image.
    std::vector<Layer> layers = side.layers;
    if (!other.settings)
      std::erase_if(layers, [](const Layer& layer) { return layer.name.empty(); });
    return layers;
  };
  const std::vector<Layer> gone = only_in(recorded(before, after), after.layers);
  const std::vector<Layer> added = only_in(recorded(after, before), before.layers);
  // The final layer lists the pins, so a build would have changed it with them.
  const auto never_built = [](const DiffSide& side) {
    return side.layers.empty() && side.pins && !side.pins->empty();
  };
  if (never_built(before) || never_built(after) ||
      (added.empty() && gone.empty() && !difference.packages.empty()))
    return difference;
  difference.layers = changes_between(
      by_name(gone), by_name(added), [](const Blob& blob, auto&) { return human_size(blob.size); });
  difference.pull_bytes = size_of(added);
  difference.image_bytes = size_of(only_in(after.layers, {}));
  if (!files) return difference;
  difference.files = changes_between(files_of(gone, workspace), files_of(added, workspace),
                                     describe_file, is_same);
  return difference;
}

std::set<Platform> platforms_in(const std::vector<DiffSide>& a, const std::vector<DiffSide>& b) {
  std::set<Platform> platforms;
  for (const auto* sides : {&a, &b}) {
    for (const DiffSide& side : *sides) platforms.insert(side.platform);
  }
  return platforms;
}

bool correspond(const DiffSide& a, const DiffSide& b) {
  return a.platform == b.platform &&
         (a.variant == b.variant || a.variant.empty() || b.variant.empty());
}

bool has_counterpart(const DiffSide& side, const std::vector<DiffSide>& others) {
  return std::ranges::any_of(others,
                             [&](const DiffSide& other) { return correspond(side, other); });
}

}  // namespace

DiffSide DiffSide::of(const std::string& label, const Lock& lock) {
  const std::string variant(trim(replace_all(label, lock.platform.str(), "")));
  DiffSide side{variant, lock.platform, format_pins(lock), {}, std::nullopt};
  for (const auto& [key, record] : lock.layers) {
    if (record.diff_id != Digest::of(tar_end()))
      side.layers.push_back({record.blob, record.diff_id, record.name, {}, {}});
  }
  return side;
}

DiffSide DiffSide::of(const StoredImage& stored) {
  const Image& image = stored.image;
  std::map<std::string, std::string> settings = {{"platform", image.platform.str()}};
  for (const auto& [name, value] : image.run.env) settings["env " + name] = value;
  for (const auto& [name, value] : image.run.labels) settings["label " + name] = value;
  const auto others = optional_field<Json::object_t>(Json::parse(stored.config), "config");
  for (const auto& [name, value] : others) {
    if (name == "Env" || name == "Labels" || value.is_null()) continue;
    settings[name == "WorkingDir" ? "workdir" : lowercase(name)] =
        value.is_string() ? value.get<std::string>() : value.dump();
  }
  return {
      {}, image.platform, read_final_file(image, kVerifierHome + "/pins"), image.layers, settings};
}

std::vector<Difference> compare(const std::vector<DiffSide>& before,
                                const std::vector<DiffSide>& after, bool files,
                                Workspace& workspace) {
  const DiffSide nothing{.variant = {}, .platform = {}, .pins = "", .layers = {}, .settings = {}};
  if (before.size() <= 1 && after.size() <= 1) {
    return {compare_pair("", before.empty() ? nothing : before[0],
                         after.empty() ? nothing : after[0], files, workspace)};
  }
  const bool several_platforms = platforms_in(before, after).size() > 1;
  std::vector<Difference> differences;
  const auto add = [&](const DiffSide& named, const DiffSide& old, const DiffSide& current) {
    const std::string label(
        trim(join({named.variant, several_platforms ? named.platform.str() : ""}, " ")));
    differences.push_back(compare_pair(label, old, current, files, workspace));
  };
  for (const DiffSide& current : after) {
    if (!has_counterpart(current, before)) add(current, nothing, current);
  }
  for (const DiffSide& old : before) {
    if (!has_counterpart(old, after)) add(old, old, nothing);
    for (const DiffSide& current : after) {
      if (correspond(old, current)) add(old.variant.empty() ? current : old, old, current);
    }
  }
  std::ranges::sort(differences, {}, &Difference::label);
  return differences;
}

}  // namespace cudaimg
