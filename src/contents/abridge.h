#pragma once

#include "contents/contents.h"

namespace cudaimg {

/// `contents` without the plain files of Python's packages. They are most of an image's entries,
/// and what the checks need of them is in each package's RECORD.
LayerContents abridged(LayerContents contents);

}  // namespace cudaimg
