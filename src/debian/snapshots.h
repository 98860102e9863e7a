#pragma once

#include "base/text.h"
#include "os/pin.h"

namespace cudaimg {

/// The state of an archive that a release file describes. Nothing if no service keeps that archive.
std::optional<Snapshot> snapshot_of(std::string_view release);

time_t time_of(const Snapshot& snapshot);

/// The mirrors that hold the archive as it was. With `only_if_chosen` there are none, unless the
/// service's variable is set.
Strings mirrors_of(const Snapshot& snapshot, bool only_if_chosen);

}  // namespace cudaimg
