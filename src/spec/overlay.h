#pragma once

#include "spec/document.h"

namespace cudaimg {

/// A spec's document with the keys of `changes` added. Maps merge, lists of things to install or do
/// grow, and any other value is replaced.
Value overlaid(const Value& document, const Value& changes);

}  // namespace cudaimg
