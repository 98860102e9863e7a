#pragma once

#include "base/byte_source.h"

namespace cudaimg {

/// What `input` holds if it is gzip, of any number of members, and otherwise `input` itself. This
/// is about twice as fast as libarchive's filter, and checks the CRC.
Pieces gunzipped(Pieces input);

}  // namespace cudaimg
