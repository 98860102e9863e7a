#pragma once

#include "base/text.h"
#include "python/pin.h"

namespace cudaimg {

/// The packages of one layer.
struct PackageGroup {
  std::string name;
  Strings packages;
  bool files = true;
  bool bytecode = false;
};

/// Cuts the wheels into layers, by a rule under which a change to one package seldom moves another.
///
/// An NVIDIA library has its own layer and no bytecode, so it is the same in every image. Another
/// large wheel has one layer for its files and one for its bytecode. The rest share a few layers,
/// chosen by a hash of their names.
std::vector<PackageGroup> group_wheels(const WheelPins& pins, bool bytecode);
/// The same for conda packages, with fewer layers.
std::vector<PackageGroup> group_conda(const FilePins& pins);

}  // namespace cudaimg
