#pragma once

#include "base/bytes.h"

namespace cudaimg {

/// Returns the next piece of a stream, valid until the next call; empty at the end.
using Pieces = std::function<Bytes()>;

/// What `input` holds if it is gzip, of any number of members, and otherwise `input` itself. This
/// is about twice as fast as libarchive's filter, and checks the CRC.
Pieces gunzipped(Pieces input);

}  // namespace cudaimg
