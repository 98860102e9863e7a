#pragma once

#include "archive/entry.h"

namespace cudaimg {

/// Passes one archive's entries on to `sink`. Its links may point anywhere, but it throws at an
/// entry that would be written through one that leads out, or is a hard link to anything but an
/// earlier entry.
EntrySink confined(EntrySink sink);

}  // namespace cudaimg
