#pragma once

#include <set>

#include "base/process.h"
#include "base/version.h"
#include "check/loader.h"

namespace cudaimg {

/// How much it matters that a file loads.
enum class Role {
  essential,
  /// A Python extension. A package may have a few that it can do without.
  module,
  optional,
};

/// A file that something may load, and all that follows from loading it.
struct Load {
  const Binary* root;
  Role role;
  std::vector<Link> links;
};

/// An image, with what several rules need to know of it.
struct Subject {
  /// `command` is the image's entry point and arguments, with paths made absolute.
  Subject(std::span<const LayerContents> layers, Platform platform, Environment variables,
          const Strings& command);

  /// Of the newest CUDA in the image, or else of the newest that is known.
  int cuda_major() const;
  /// The file that a shell would run for `name`; null if none.
  const Entry* find_on_path(const std::string& name) const;
  /// Of a CUDA library: from its wheel, or else from its file's name. Empty if neither says.
  static Version version_of(const Binary& library);

  ImageView image;
  Environment env;
  /// A library of each major version of CUDA in the image. Empty if it is not meant for a GPU.
  std::map<int, const Binary*> cudas;
  Loader loader;
  /// A library that another load reaches has none of its own, unless it is essential.
  std::vector<Load> loads;
  /// The real paths of what is on PATH or in the command.
  std::set<std::string> commands;
};

/// "a, b, c and 4 more"
std::string some_of(const Strings& items);

}  // namespace cudaimg
